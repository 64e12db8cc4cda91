"""The share of the machine's cores that Linux's control groups allow this process.

Docker's --cpus, a Kubernetes limit and systemd's CPUQuota all set one. joblib reads only the quota
at the root of the tree, and so misses that of a service or a batch job.
"""

import math
from contextlib import suppress
from functools import cache
from pathlib import Path


@cache
def cpu_quota(root: Path = Path("/")) -> int | None:
    """The tightest quota of this process's groups and their parents, rounded up to whole cores."""
    groups = {Path()}
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text("utf-8", "surrogateescape").splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                group = Path(name.lstrip("/"))
                groups |= {group, *group.parents}
    quotas = []
    for group in groups:
        new, old = root / "sys/fs/cgroup" / group, root / "sys/fs/cgroup/cpu" / group
        for files in ([new / "cpu.max"], [old / "cpu.cfs_quota_us", old / "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):  # no limit is "max" in version 2, and -1 in 1
                time, period = map(int, b" ".join(map(Path.read_bytes, files)).split())
                if time > 0:
                    quotas.append(math.ceil(time / period))
    return min(quotas, default=None)
