"""Runs perfk, its peers and their workloads."""

import contextlib
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]

# Do not raise this: a cpu-clock handler that takes longer than its period can stop the machine.
RATE_HZ = 997

ENVIRONMENT = {
    **os.environ,
    "DEBUGINFOD_URLS": "",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
}


class MeasurementError(Exception):
    """A figure cannot be had, or would mean nothing."""


@dataclass(frozen=True)
class Cost:
    seconds: float  # of CPU time
    megabytes: float  # the peak of the command or of a child, whichever took more
    output: str


@dataclass(frozen=True)
class Bench:
    build: Path
    scratch: Path  # the working directory of every command
    quick: bool

    @property
    def perfk(self) -> Path:
        return self.build / "perfk"

    def program(self, name: str) -> Path:
        """One of those built from programs/."""
        return self.build / "tests/bench/programs" / name

    def perfk_record(self, output: str, *rest: str | Path, rate: int = RATE_HZ) -> Command:
        options = ["-e", "cpu=cpu-clock", "-F", str(rate), "--force", "-o", output]
        return [self.perfk, "record", *options, *rest]

    def perf(self, *arguments: str | Path) -> Command:
        return ["perf", "--buildid-dir", self.scratch / "build-ids", *arguments]

    def perf_record(self, output: str, *rest: str | Path, rate: int = RATE_HZ) -> Command:
        return self.perf("record", "-e", "cpu-clock", "-F", str(rate), "-o", output, *rest)

    @contextlib.contextmanager
    def start(self, command: Command) -> Iterator["subprocess.Popen[str]"]:
        """Runs a command during the block, then waits for it to succeed."""
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            try:
                process = subprocess.Popen(
                    command,
                    cwd=self.scratch,
                    env=ENVIRONMENT,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    text=True,
                    errors="replace",
                )
            except OSError as error:
                raise MeasurementError(error) from error
            with process:
                try:
                    yield process
                except BaseException as error:
                    # A command that has already failed is the better explanation.
                    if isinstance(error, KeyboardInterrupt) or not process.poll():
                        process.terminate()
                        raise
                if process.stdout and not process.stdout.closed:
                    process.communicate()
            if process.returncode != 0:
                log.seek(0)
                words = shlex.join(map(str, command))
                raise MeasurementError(
                    f"`{words}` exited with {process.returncode}\n{log.read()[-2000:]}"
                )

    def run(self, command: Command) -> str:
        with self.start(command) as process:
            return process.communicate()[0]

    def seconds_to_run(self, command: Command) -> float:
        start = time.perf_counter()
        self.run(command)
        return time.perf_counter() - start

    def cost(self, command: Command) -> Cost:
        """GNU time starts the command: a child of this process would inherit its peak."""
        peak = self.scratch / "peak"
        with self.start(["/usr/bin/time", "--format", "%M", "--output", peak, *command]) as process:
            output = process.stdout.read() if process.stdout else ""
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        return Cost(usage.ru_utime + usage.ru_stime, int(peak.read_text()) * 1024 / 1e6, output)

    def facts(self, recording: str) -> dict[str, str]:
        """The names and values of the view `info`."""
        rows = json.loads(
            self.run([self.perfk, "report", recording, "-v", "info", "--format", "json"])
        )
        return {row["name"]: row["value"] for row in rows}


def bpftrace(workload: Command, script: str) -> Command:
    """It needs tracefs, which is mounted where no other process sees it."""
    tracefs = "/sys/kernel/tracing"
    mount = f'mountpoint -q {tracefs} || mount -t tracefs tracefs {tracefs} && exec "$@"'
    tool = ["bpftrace", "-e", script, "-c", shlex.join(map(str, workload))]
    return ["unshare", "--mount", "sh", "-c", mount, "sh", *tool]


def interleaved_medians(rounds: int, *contenders: Callable[[], float]) -> list[float]:
    """Contenders take turns, and turns at going first, so that a drifting machine favours none.

    A run that fails is left out, as long as most of a contender's runs succeed.
    """
    results: list[list[float]] = [[] for _ in contenders]
    failures = [0] * len(contenders)
    for first in range(rounds):
        for turn in range(len(contenders)):
            index = (first + turn) % len(contenders)
            try:
                results[index].append(contenders[index]())
            except MeasurementError as error:
                failures[index] += 1
                if 2 * failures[index] >= rounds:
                    raise
                print(f"Leaving out a run: {error}", file=sys.stderr)
    return [statistics.median(values) for values in results]


def cpu_seconds(pid: int) -> float:
    """The CPU time of all of a process's threads, finer than the ticks of /proc/PID/stat."""
    clock = (~pid << 3) | 2  # what clock_getcpuclockid(3) gives, which Python does not wrap
    try:
        return time.clock_gettime(clock)
    except OSError as error:
        raise MeasurementError(f"process {pid} ended before the measurement") from error
