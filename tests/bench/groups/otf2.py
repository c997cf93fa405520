"""Peak memory of exporting a generated MPI trace as OTF2, and of importing that."""

from collections.abc import Iterator

from ..harness import Bench
from ..table import Row, Target
from .diagnosis import generate

RANKS = 16


def both_ways(bench: Bench, events: int) -> tuple[float, float]:
    trace = f"solver-{events}-otf2"
    recording = generate(bench, RANKS, events)
    exporting = bench.cost([bench.perfk, "export", recording, "--to", "otf2", "-o", trace])
    importing = bench.cost([bench.perfk, "report", trace, "-v", "functions"])
    return exporting.megabytes, importing.megabytes


def measure(bench: Bench) -> Iterator[Row]:
    events = 2_000_000 if bench.quick else 10_000_000
    long, short = both_ways(bench, events), both_ways(bench, events // 10)
    for verb, many, few in zip(("export", "import"), long, short, strict=True):
        name = f"Memory to {verb} {events / 1e6:g} million events as OTF2"
        yield Row(name, "MB", many, few, "a tenth of the events", Target("ratio", "≤", 1.5))
