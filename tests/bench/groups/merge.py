"""Merging the traces of 1,024 generated nodes, whose clocks differ, against merging 128."""

from collections.abc import Iterator
from functools import partial

from ..harness import Bench, Command, MeasurementError, interleaved_medians
from ..table import Row, Target

FEW, MANY = 128, 1024


def generate(bench: Bench, nodes: int) -> float:
    """Gives the files' size in MB."""
    directory = bench.scratch / f"nodes{nodes}"
    directory.mkdir()
    bench.run(
        [bench.program("node_files"), directory, str(nodes), "200" if bench.quick else "2000"]
    )
    return sum(path.stat().st_size for path in directory.iterdir()) / 1e6


def seconds_to_merge(bench: Bench, nodes: int, peaks: list[float]) -> float:
    """CPU time: a disk's syncs would hide the growth."""
    command: Command = [bench.perfk, "merge", "--force", "-o", f"{nodes}.perfk", f"nodes{nodes}"]
    cost = bench.cost(command)
    peaks.append(cost.megabytes)
    return cost.seconds


def measure(bench: Bench) -> Iterator[Row]:
    small, large = generate(bench, FEW), generate(bench, MANY)
    peaks: list[float] = []
    few, many = interleaved_medians(
        1 if bench.quick else 3,
        partial(seconds_to_merge, bench, FEW, peaks),
        partial(seconds_to_merge, bench, MANY, peaks),
    )
    facts = bench.facts(f"{MANY}.perfk")
    for fault in ("early_messages", "early_collectives", "unaligned_hosts", "missing_ranks"):
        if fault in facts:
            raise MeasurementError(f"the merged trace has {fault}")
    yield Row(
        f"Merging {MANY:,} node files ({large:.0f} MB), CPU time per MB",
        "ms",
        1000 * many / large,
        1000 * few / small,
        f"{FEW} files",
        Target("ratio", "≤", 1.5),
    )
    yield Row(
        f"Memory to merge {MANY:,} files", "MB", max(peaks), target=Target("figure", "≤", 1000)
    )
