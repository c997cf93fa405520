"""Exports of a generated MPI trace: their memory must not follow its length."""

import shutil
from collections.abc import Iterator

from ..harness import Bench
from ..table import Row, Target
from .diagnosis import generate

RANKS = 64
FORMATS = ("perfetto", "sqlite", "otf2", "cubex", "pprof", "callgrind")


def megabytes_to_export(bench: Bench, trace: str, form: str) -> float:
    outputs = bench.scratch / "exports"
    outputs.mkdir()
    output = "/dev/null" if form == "perfetto" else str(outputs / form)
    cost = bench.cost([bench.perfk, "export", trace, "--to", form, "-o", output])
    shutil.rmtree(outputs)
    return cost.megabytes


def measure(bench: Bench) -> Iterator[Row]:
    events = 2_000_000 if bench.quick else 10_000_000
    short, long = generate(bench, RANKS, events // 10), generate(bench, RANKS, events)
    for form in FORMATS:
        yield Row(
            f"Memory to export {events / 1e6:g} million events of {RANKS} ranks as {form}",
            "MB",
            megabytes_to_export(bench, long, form),
            megabytes_to_export(bench, short, form),
            "a tenth of the events",
            Target("ratio", "≤", 1.5),
        )
