"""Measuring a whole `mpcnn` process."""

import os
import subprocess
import sys
import time


def measure(*arguments: object) -> list[str]:
    """Its seconds and peak megabytes."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "keras_mpcnn", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return [f"{time.perf_counter() - started:.1f}", f"{megabytes:,.0f}"]
