"""Time and memory at ten times the usual size: of the recorder, and of the commands that read."""

from collections.abc import Iterator

from .. import workloads
from ..harness import Bench, Command
from ..table import Row, Target

TENTH = "a tenth"
LINEAR = Target("ratio", "≤", 13)
RANKS = 64
COMMANDS = {
    "The summary": "report {0}",
    "The call tree": "report {0} -v tree",
    "A diff": "diff {0} {0}",
    "A Cube export": "export {0} --to cubex -o {0}.cubex",
}


def record(bench: Bench, options: str, workload: Command) -> tuple[float, float, float]:
    """The agent's CPU seconds and peak MB, and the file's MB."""
    file = "scale.perfk"
    bench.run(
        [bench.perfk, "record", "-q", "--force", "-o", file, *options.split(), "--", *workload]
    )
    facts = bench.facts(file)
    return (
        float(facts["agent_cpu_seconds"]),
        int(facts["agent_peak_bytes"]) / 1e6,
        (bench.scratch / file).stat().st_size / 1e6,
    )


def growth(name: str, large: tuple[float, ...], usual: tuple[float, ...]) -> Iterator[Row]:
    measures = [("CPU time", "s"), ("memory", "MB"), ("file", "MB")]
    for (measure, unit), ten, one in zip(measures, large, usual, strict=False):
        yield Row(f"{name}: {measure}", unit, ten, one, TENTH, LINEAR)


def recording(bench: Bench) -> Iterator[Row]:
    seconds, processes = (1, 200) if bench.quick else (6, 1000)
    options = "-e cpu,mpi,io,wait --trace"
    usual, large = (record(bench, options, workloads.lammps(bench, seconds * n)) for n in (1, 10))
    yield from growth(f"Recording {10 * seconds} s of LAMMPS with {options}", large, usual)

    usual, large = (
        record(bench, "-e cpu,io,wait", ["sh", "-c", f"seq {processes * n} | xargs -n 1 true"])
        for n in (1, 10)
    )
    yield from growth(f"Recording {10 * processes:,} short processes", large, usual)


def reading(bench: Bench) -> Iterator[Row]:
    size = 30_000 if bench.quick else 300_000
    for file, count in (("large.perfk", 10 * size), ("usual.perfk", size)):
        bench.run([bench.program("sampled_job"), file, str(RANKS), str(count)])
    for name, words in COMMANDS.items():
        large, usual = (
            bench.cost([bench.perfk, *words.format(file).split()])
            for file in ("large.perfk", "usual.perfk")
        )
        yield from growth(
            f"{name} of {10 * size:,} samples and as many events",
            (large.seconds, large.megabytes),
            (usual.seconds, usual.megabytes),
        )


def measure(bench: Bench) -> Iterator[Row]:
    yield from recording(bench)
    yield from reading(bench)
