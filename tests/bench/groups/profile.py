"""Reports on a large and sparse profile: their memory must follow the filled cells."""

import csv
from collections.abc import Iterator

from ..harness import Bench, Cost, MeasurementError
from ..table import Row, Target

PATHS = 100_000


def report(bench: Bench, path: str, *options: str) -> Cost:
    return bench.cost([bench.perfk, "report", path, *options])


def generate_and_read(bench: Bench, path: str, ranks: int, per_mille: int) -> tuple[int, Cost]:
    """Gives the number of filled cells, and the cost of the functions view."""
    sizes = map(str, (PATHS, ranks, per_mille))
    cells = int(bench.run([bench.program("sparse_profile"), path, *sizes]))
    cost = report(bench, path, "-v", "functions", "--format", "csv")
    found = sum(float(row["self"]) for row in csv.DictReader(cost.output.splitlines()))
    if found != cells:
        raise MeasurementError(f"the functions of {path} hold {found} of {cells} cells")
    return cells, cost


def measure(bench: Bench) -> Iterator[Row]:
    ranks = 256 if bench.quick else 1024
    few_cells, sparse = generate_and_read(bench, "sparse.perfk", ranks, 5)
    cells, plain = generate_and_read(bench, "filled.perfk", ranks, 50)
    name = f"{PATHS:,} call paths by {ranks:,} ranks, 5% filled"
    yield Row(
        f"{name}: memory",
        "MB",
        plain.megabytes,
        PATHS * ranks * 8 / 1e6,
        "a double for every cell",
        Target("ratio", "≤", 0.5),
    )
    yield Row(
        f"{name}: memory per filled cell",
        "B",
        plain.megabytes * 1e6 / cells,
        sparse.megabytes * 1e6 / few_cells,
        "0.5% filled",
        Target("ratio", "≤", 1.2),
    )
    for view in ("functions", "tree"):
        by_rank = report(bench, "filled.perfk", "-v", view, "--by", "rank")
        yield Row(
            f"{name}: memory for {view} --by rank",
            "MB",
            by_rank.megabytes,
            plain.megabytes,
            "functions",
            Target("ratio", "≤", 2),
        )
        yield Row(
            f"{name}: CPU time for {view} --by rank",
            "s",
            by_rank.seconds,
            plain.seconds,
            "functions",
        )
