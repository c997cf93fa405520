"""`perfk check` on generated MPI traces, with wildcards or a model: time, growth and memory."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..harness import Bench, interleaved_medians
from ..table import Row, Target
from .diagnosis import Task


@dataclass
class Check:
    """Calling it gives CPU seconds. Any verdict but a pass is a failure."""

    bench: Bench
    arguments: list[str]
    megabytes: float = 0

    def __call__(self) -> float:
        cost = self.bench.cost([self.bench.perfk, "check", *self.arguments])
        self.megabytes = cost.megabytes
        return cost.seconds


def generate(bench: Bench, ranks: int, events: int, variant: str) -> str:
    name = f"{variant}-{ranks}-{events}.perfk"
    bench.run([bench.program("solver_trace"), name, str(ranks), str(events), variant])
    return name


def measure_size(bench: Bench, ranks: int, events: int, rounds: int, *model: str) -> Iterator[Row]:
    variant = model[0] if model else "any"
    short, long = (generate(bench, ranks, size, variant) for size in (events // 10, events))
    check, short_check = Check(bench, [long, *model]), Check(bench, [short, *model])
    checking, short_checking, decoding = interleaved_medians(
        rounds, check, short_check, Task(bench, "decode", long)
    )
    what = f"{events / 1e6:g} million events of {ranks:,} ranks"
    what += f" against the model `{variant}`" if model else ""
    yield Row(f"Checking {what}, CPU time", "s", checking, decoding, "decoding in time order")
    yield Row(
        "The same, for each event",
        "ns",
        1e9 * checking / events,
        1e10 * short_checking / events,
        "a tenth of the events",
        Target("ratio", "≤", 1.3),
    )
    yield Row(
        "The same, memory", "MB", check.megabytes, short_check.megabytes, "a tenth of the events"
    )


def measure(bench: Bench) -> Iterator[Row]:
    events, rounds = (2_000_000, 1) if bench.quick else (10_000_000, 3)
    for ranks in (64, 1024):
        yield from measure_size(bench, ranks, events, rounds)
    yield from measure_size(bench, 64, events, rounds, "barrier")
