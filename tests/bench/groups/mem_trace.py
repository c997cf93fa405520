"""What tracing every access costs, beside Valgrind's own tools."""

from collections.abc import Iterator
from functools import partial

from ..harness import Bench, Command, interleaved_medians
from ..table import Row, Target

FILE = "mem_trace.perfk"
LACKEY: Command = ["valgrind", "--tool=lackey", "--trace-mem=yes", "--log-file=/dev/null"]
CACHEGRIND: Command = [
    "valgrind",
    "--tool=cachegrind",
    "--cache-sim=yes",
    "--cachegrind-out-file=/dev/null",
]


def walks(bench: Bench, rounds: int) -> Command:
    return [bench.program("mem_walks"), str(rounds)]


def traced(bench: Bench, rounds: int) -> Command:
    options = ["-q", "-e", "mem=trace", "--cache", "ppc440,interlagos", "--force", "-o", FILE]
    return [bench.perfk, "record", *options, "--", *walks(bench, rounds)]


def peak_megabytes(bench: Bench, rounds: int) -> float:
    bench.run(traced(bench, rounds))
    return int(bench.facts(FILE)["agent_peak_bytes"]) / 1e6


def measure(bench: Bench) -> Iterator[Row]:
    repeats, short, long = (1, 2, 20) if bench.quick else (3, 10, 100)
    brief, lackey, ours, cachegrind = interleaved_medians(
        repeats,
        partial(bench.seconds_to_run, traced(bench, short)),
        partial(bench.seconds_to_run, [*LACKEY, *walks(bench, short)]),
        partial(bench.seconds_to_run, traced(bench, long)),
        partial(bench.seconds_to_run, [*CACHEGRIND, *walks(bench, long)]),
    )
    name = "mem=trace with two caches"
    yield Row(f"{name}, a short run", "s", brief, lackey, "lackey", Target("ratio", "≤", 1))
    yield Row(f"{name}, a long run", "s", ours, cachegrind, "cachegrind", Target("ratio", "≤", 5))
    yield Row(
        "Memory of mem=trace in a run ten times as long",
        "MB",
        peak_megabytes(bench, long),
        peak_megabytes(bench, short),
        "the short run",
        Target("ratio", "≤", 1.2),
    )
