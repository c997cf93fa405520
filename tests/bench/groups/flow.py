"""The room that event flow graphs take, against EZTrace's trace and as iterations grow."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass

from .. import workloads
from ..harness import Bench, Command, MeasurementError
from ..table import Row, Target
from .mpi import EZTRACE, MELT, RECORDING, perfk

EDGE = "8"
SMALLER = Target("ratio", "≤", 1 / 200)
CONSTANT = Target("ratio", "≤", 1.1)


@dataclass(frozen=True)
class Sizes:
    file: int
    graphs: int


def recorded(bench: Bench, job: Command, *options: str) -> Sizes:
    bench.run(perfk(bench, *options, "--budget", "off", "--", *workloads.MPIRUN, *job))
    facts = bench.facts(RECORDING)
    if "lost_calls" in facts:
        raise MeasurementError(f"calls of {job[0]} were lost")
    return Sizes((bench.scratch / RECORDING).stat().st_size, int(facts.get("flow_bytes", 0)))


def by_eztrace(bench: Bench, job: Command) -> int:
    trace = bench.scratch / "eztrace"
    shutil.rmtree(trace, ignore_errors=True)
    bench.run([*workloads.MPIRUN, *EZTRACE, *job])
    size = sum(path.stat().st_size for path in trace.rglob("*") if path.is_file())
    shutil.rmtree(trace)
    return size


def solver(bench: Bench) -> Iterator[Row]:
    iterations = 50_000 if bench.quick else 200_000
    job: Command = [bench.program("conjugate_gradient"), EDGE, str(iterations)]
    short = recorded(bench, [*job[:-1], str(iterations // 10)], "--flow")
    long = recorded(bench, job, "--flow")
    theirs = by_eztrace(bench, job)
    name = f"CG, {iterations:,} iterations"
    tenth = "a tenth of them"
    yield Row(f"{name}: graphs", "B", long.graphs, theirs, "EZTrace", SMALLER)
    yield Row(f"{name}: whole file", "B", long.file, theirs, "EZTrace", SMALLER)
    yield Row(f"{name}: graphs", "B", long.graphs, short.graphs, tenth, CONSTANT)
    yield Row(f"{name}: whole file", "B", long.file, short.file, tenth)


def as_it_comes(bench: Bench, name: str, job: Command) -> Iterator[Row]:
    flow, trace = recorded(bench, job, "--flow"), recorded(bench, job, "--trace")
    yield Row(f"{name}: graphs", "B", flow.graphs, by_eztrace(bench, job), "EZTrace")
    yield Row(f"{name}: whole file", "B", flow.file, trace.file, "--trace", Target("ratio", "≤", 1))


def measure(bench: Bench) -> Iterator[Row]:
    yield from solver(bench)
    (bench.scratch / "in.flow").write_text(MELT.format(steps=100 if bench.quick else 1000))
    yield from as_it_comes(bench, "LAMMPS melt", ["lmp", "-in", "in.flow", "-log", "none"])
    yield from as_it_comes(bench, "HPCC", workloads.hpcc(bench)[len(workloads.MPIRUN) :])
