"""What probes on MPI cost: for each call, for whole jobs, on disk, and to attach and detach."""

import contextlib
import json
import re
import shutil
import statistics
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import psutil

from .. import workloads
from ..harness import Bench, Command, MeasurementError, interleaved_medians
from ..table import Row, Target

RECORDING = "mpi.perfk"
LIBRARY = "/usr/lib/x86_64-linux-gnu/libmpi.so.40"
ONE_RANK = ["mpirun.openmpi", "-np", "1"]
EZTRACE = ["eztrace", "-t", "openmpi", "-o", "eztrace"]

MELT = """
units lj
atom_style atomic
lattice fcc 0.8442
region box block 0 20 0 20 0 20
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 3.0 87287 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
neighbor 0.3 bin
neigh_modify every 20 delay 0 check no
fix 1 all nve
run {steps}
"""


def perfk(bench: Bench, *rest: str | Path) -> Command:
    return [bench.perfk, "record", "-q", "-e", "mpi", "--force", "-o", RECORDING, *rest]


def printed(bench: Bench, command: Command, pattern: str = r"microseconds (\S+)") -> float:
    shutil.rmtree(bench.scratch / "eztrace", ignore_errors=True)
    output = bench.run(command)
    figure = re.search(pattern, output)
    if not figure:
        raise MeasurementError(f"{command[0]} printed {output[-500:]!r}")
    return float(figure[1])


def per_call(bench: Bench) -> Iterator[Row]:
    job: Command = [bench.program("exchange"), "self", "20000" if bench.quick else "60000"]
    empty: Command = [bench.program("empty_probes"), LIBRARY, "PMPI_Irecv,PMPI_Send,PMPI_Wait"]
    bare, *watched = interleaved_medians(
        3 if bench.quick else 9,
        lambda: printed(bench, [*ONE_RANK, *job]),
        lambda: printed(bench, perfk(bench, "--trace", "--budget", "off", "--", *ONE_RANK, *job)),
        lambda: printed(bench, [*ONE_RANK, *empty, *job]),
        lambda: printed(bench, [*ONE_RANK, *EZTRACE, *job]),
    )
    ours, by_empty, by_eztrace = (figure - bare for figure in watched)
    name = "Added to an MPI call, with its path"
    yield Row(name, "µs", ours, by_empty, "empty probes", Target("ratio", "≤", 1.5))
    yield Row(name, "µs", ours, by_eztrace, "EZTrace")


def trace_size(bench: Bench) -> Iterator[Row]:
    rounds = 20_000 if bench.quick else 100_000
    calls = 4 * rounds
    job: Command = [bench.program("exchange"), "pair", str(rounds)]
    printed(bench, perfk(bench, "--trace", "--budget", "off", "--", *workloads.MPIRUN, *job))
    printed(bench, [*workloads.MPIRUN, *EZTRACE, *job])
    rows = json.loads(
        bench.run([bench.perfk, "report", RECORDING, "-v", "mpi", "--format", "json"])
    )
    kept = sum(row["calls"] for row in rows if row["function"] in ("MPI_Send", "MPI_Recv"))
    ours = (bench.scratch / RECORDING).stat().st_size / calls
    files = (path for path in (bench.scratch / "eztrace").rglob("*") if path.is_file())
    theirs = sum(path.stat().st_size for path in files) / calls
    yield Row(
        "Ping-pong trace, each call", "B", ours, theirs, "EZTrace", Target("ratio", "≤", 0.25)
    )
    yield Row("Ping-pong trace: lost", "calls", abs(calls - kept), target=Target("figure", "≤", 0))


def lammps(bench: Bench) -> Iterator[Row]:
    (bench.scratch / "in.large").write_text(MELT.format(steps=100 if bench.quick else 250))
    job = [*workloads.MPIRUN, "lmp", "-in", "in.large", "-log", "none"]
    traced, bare = interleaved_medians(
        3 if bench.quick else 21,
        lambda: printed(bench, perfk(bench, "--trace", "--", *job), r"Loop time of (\S+)"),
        lambda: printed(bench, job, r"Loop time of (\S+)"),
    )
    name = "LAMMPS melt, 32,000 atoms, traced"
    yield Row(name, "s", traced, bare, "alone", Target("ratio", "≤", 1.03))


def hpcc(bench: Bench) -> Iterator[Row]:
    """Timed inside the recording, so that perfk's own start and end do not count."""
    timer = 'start=$(date +%s%N); "$@"; echo nanoseconds $(($(date +%s%N) - start))'

    def seconds(command: Command) -> float:
        return printed(bench, command, r"nanoseconds (\d+)") / 1e9

    for order in (500,) if bench.quick else (1500, 4000):
        job: Command = ["sh", "-c", timer, "sh", *workloads.hpcc(bench, order)]
        watched, bare = interleaved_medians(
            3 if bench.quick else 5,
            partial(seconds, perfk(bench, "--", *job)),
            partial(seconds, job),
        )
        name = f"HPCC of order {order:,}, default budget"
        yield Row(name, "s", watched, bare, "alone", Target("ratio", "≤", 1.1))


def is_recording(pid: int) -> bool:
    """Its worker is the last thing that perfk starts, after the probes."""
    names = Path(f"/proc/{pid}/task").glob("*/comm")
    with contextlib.suppress(OSError):
        return any(name.read_text() == "perfk-work\n" for name in names)
    return False


def join_and_leave(bench: Bench, ranks: str) -> tuple[float, float]:
    started = time.perf_counter()
    with bench.start(perfk(bench, "-p", ranks)) as recorder:
        while not is_recording(recorder.pid):
            if recorder.poll() is not None:
                raise MeasurementError("perfk ended before it attached")
            time.sleep(0.005)
        attached = time.perf_counter()
        time.sleep(0.2)
        stopped = time.perf_counter()
        recorder.terminate()
    return attached - started, time.perf_counter() - stopped


def attach_and_detach(bench: Bench) -> Iterator[Row]:
    with bench.start(workloads.lammps(bench, 12)) as job:
        time.sleep(1.5)
        ranks = ",".join(str(rank.pid) for rank in psutil.Process(job.pid).children())
        times = [join_and_leave(bench, ranks) for _ in range(5)]
    names = ("From perfk's start until 2 ranks are probed", "From SIGTERM until perfk has exited")
    for name, seconds in zip(names, zip(*times, strict=True), strict=True):
        yield Row(name, "s", statistics.median(seconds), target=Target("figure", "≤", 1))


def measure(bench: Bench) -> Iterator[Row]:
    for part in (per_call, trace_size, lammps, hpcc, attach_and_detach):
        yield from part(bench)
