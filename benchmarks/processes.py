"""Run a command as a whole process, and measure its time and peak memory."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from typing import NamedTuple

GCNTRACE = (sys.executable, "-m", "gcntrace")


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s, {self.megabytes:.0f} MB"


def run(command: Sequence[object]) -> Run:
    """Linux starts a child's peak at its parent's size, so the caller must stay small."""
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=subprocess.STDOUT)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        if process.returncode:
            raise SystemExit(output.read())
        return Run(seconds, usage.ru_maxrss / 1024, output.read())


def in_turn(commands: Sequence[Sequence[object]], repeats: int) -> list[Run]:
    """Each command's medians. They alternate, so that a busy spell slows them all alike."""
    rounds = [[run(command) for command in commands] for _ in range(repeats)]
    return [
        Run(
            statistics.median(x.seconds for x in runs),
            statistics.median(x.megabytes for x in runs),
            "".join(x.output for x in runs),
        )
        for runs in zip(*rounds, strict=True)
    ]
