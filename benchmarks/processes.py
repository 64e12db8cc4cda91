"""Measuring a whole `mpcnn` process."""

import subprocess
import sys
import time
from pathlib import Path

# A process inherits its parent's peak, so a small one stands between the benchmark and the command.
_GAUGE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


def usage(*arguments: object, clone: Path | None = None) -> tuple[float, float, float]:
    """Its seconds, CPU seconds and peak megabytes. With `clone`, of the package in that folder."""
    return python_usage("-m", "keras_mpcnn", *arguments, folder=clone)


def python_usage(*arguments: object, folder: Path | None = None) -> tuple[float, float, float]:
    started = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    output = subprocess.check_output([sys.executable, "-c", _GAUGE, *command], cwd=folder)
    cpu_seconds, peak = map(float, output.split())
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
    return time.perf_counter() - started, cpu_seconds, megabytes


def measure(*arguments: object) -> list[str]:
    """Its seconds and peak megabytes, as a table's cells."""
    seconds, _, megabytes = usage(*arguments)
    return [f"{seconds:.1f}", f"{megabytes:,.0f}"]
