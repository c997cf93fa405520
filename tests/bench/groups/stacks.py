"""The share of stacks that reach their thread's entry, in programs without frame pointers."""

import re
from collections import Counter
from collections.abc import Iterator

from .. import workloads
from ..harness import Bench, Command, MeasurementError
from ..table import Row, Target

# perf does not say whether a walk ended well. It gets the benefit of the doubt: an entry point or
# the function just inside one, since a stripped program's _start has no name.
ENTRY = re.compile(
    r" (_start|__libc_start_main\w*|_dl_start\w*|start_thread|\w*clone3?)(@\S*)?$", re.MULTILINE
)


def percent_whole(samples: Counter[bool]) -> float:
    if not samples.total():
        raise MeasurementError("a recording holds no samples")
    return 100 * samples[True] / samples.total()


def whole_in_recording(bench: Bench, recording: str) -> float:
    samples: Counter[bool] = Counter()
    for line in bench.run([bench.perfk, "export", recording, "--to", "folded"]).splitlines():
        samples[not line.startswith("[truncated]")] += int(line.rpartition(" ")[2])
    return percent_whole(samples)


def with_perfk(bench: Bench, workload: Command) -> float:
    bench.run(bench.perfk_record("stacks.perfk", "--", *workload))
    return whole_in_recording(bench, "stacks.perfk")


def with_perf(bench: Bench, workload: Command, method: str) -> float:
    bench.run(bench.perf_record("stacks.data", "--call-graph", method, "--", *workload))
    options = ["-F", "tid,ip,sym", "--no-inline", "--max-stack", "1024"]
    samples = bench.run(bench.perf("script", "-i", "stacks.data", *options)).split("\n\n")
    return percent_whole(Counter(bool(ENTRY.search(text)) for text in samples if text.strip()))


def measure(bench: Bench) -> Iterator[Row]:
    seconds = 1 if bench.quick else 10
    programs = {
        "LAMMPS": workloads.lammps(bench, seconds),
        "HPCC": workloads.hpcc(bench),
        "g++": workloads.gxx(bench),
        "python3": workloads.python(bench, seconds),
    }
    for program, workload in programs.items():
        name = f"Whole stacks, {program}"
        whole = with_perfk(bench, workload)
        dwarf = with_perf(bench, workload, "dwarf")
        yield Row(name, "%", whole, dwarf, "perf, dwarf", Target("figure", "≥", 99.9))
        if not bench.quick:
            yield Row(name, "%", whole, with_perf(bench, workload, "fp"), "perf -g")
