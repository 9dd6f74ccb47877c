"""Timing whole processes."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float

    def cells(self):
        return f"{self.wall:.2f}", f"{self.cpu:.2f}", f"{self.megabytes:.0f}"


COST_COLUMNS = ("Wall (s)", "CPU (s)", "Peak (MB)")


def program(name):
    return str(Path(sys.executable).with_name(name))


def measure(name, *arguments, cwd, env=None, allowed=(0,)):
    with tempfile.TemporaryFile() as output:
        command = [program(name), *map(str, arguments)]
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=cwd, env=env, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in allowed:
            output.seek(0)
            sys.exit(f"{command} failed:\n{output.read().decode()[-2000:]}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def alternately(jobs, runs):
    """The median cost of each job. Taking turns spreads the machine's moods over all of them."""
    costs = {name: [] for name in jobs}
    for _ in range(runs):
        for name, job in jobs.items():
            costs[name].append(job())
    return {
        name: Cost(*map(statistics.median, zip(*samples, strict=True)))
        for name, samples in costs.items()
    }


def print_table(title, header, rows):
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |", flush=True)
