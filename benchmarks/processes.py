"""Measuring a whole `mpcnn` process."""

import subprocess
import sys
import time

# A process inherits its parent's peak, so a small one stands between the benchmark and the command.
_GAUGE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure(*arguments: object) -> list[str]:
    """Its seconds and peak megabytes."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "keras_mpcnn", *map(str, arguments)]
    peak = int(subprocess.check_output([sys.executable, "-c", _GAUGE, *command]))
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
    return [f"{time.perf_counter() - started:.1f}", f"{megabytes:,.0f}"]
