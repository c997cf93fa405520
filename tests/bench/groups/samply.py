"""Whole stacks, file size and memory against samply.

samply copies 32,000 bytes of stack with each sample, which is more than is known to be safe on a
host. Both tools therefore run in a guest, where times mean nothing and are not compared.
"""

import gzip
import json
import re
import shlex
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .. import workloads
from ..harness import Bench, Command
from ..table import Row, Target
from .stacks import percent_whole, whole_in_recording

REPOSITORY = Path(__file__).parents[3]
VERSION = "0.13.1"
RATE_HZ = "199"

OURS = ["./perfk", "record", "-q", "-F", RATE_HZ, "-o", "/tmp/ours.perfk"]
THEIRS = ["./samply", "record", "--save-only", "--unstable-presymbolicate", "--rate", RATE_HZ]
THEIR_FILES = ("theirs.json.gz", "theirs.json.syms.json")

# As for perf, but samply drops a name's first underscore.
ENTRY = re.compile(r"_*(start|libc_start_main\w*|dl_start\w*|start_thread|\w*clone3?)(@\S*)?")


def record_both(bench: Bench, workload: Command) -> None:
    """Leaves the files, and each tool's peak memory, in the scratch directory."""
    tools = {"ours": OURS, "theirs": [*THEIRS, "-o", f"/tmp/{THEIR_FILES[0]}"]}
    script = [
        "set -e",
        "echo 1 >/proc/sys/kernel/perf_event_paranoid",
        "export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
        "export OMPI_MCA_rmaps_base_oversubscribe=1",
        *(
            f"/usr/bin/time -f %M -o {name}.peak {shlex.join([*tool, '--', *map(str, workload)])}"
            for name, tool in tools.items()
        ),
        "cp /tmp/ours.* /tmp/theirs.* .",
    ]
    bench.run([REPOSITORY / "tests/guest/run", "-t", "900", "\n".join(script)])


def entry_addresses(symbols: Any) -> set[tuple[str, int]]:
    """The sampled addresses that lie in an entry point, each with its file's name."""
    return {
        (file["debug_name"], address)
        for file in symbols["data"]
        for address, index in file["known_addresses"]
        if ENTRY.fullmatch(symbols["string_table"][file["symbol_table"][index]["symbol"]])
    }


def whole_in_profile(profile: Any, entries: set[tuple[str, int]]) -> float:
    """Of the samples on a CPU: samply repeats stacks for the time that a thread sleeps."""
    samples: Counter[bool] = Counter()
    for thread in profile["threads"]:
        frames, stacks = thread["frameTable"], thread["stackTable"]
        files = [profile["libs"][index]["debugName"] for index in thread["resourceTable"]["lib"]]
        resources = [thread["funcTable"]["resource"][function] for function in frames["func"]]
        is_entry = [
            resource >= 0 and (files[resource], address) in entries
            for resource, address in zip(resources, frames["address"], strict=True)
        ]
        is_whole: list[bool] = []
        for frame, caller in zip(stacks["frame"], stacks["prefix"], strict=True):
            is_whole.append(is_entry[frame] or (caller is not None and is_whole[caller]))
        taken = thread["samples"]
        for stack, cpu_time in zip(taken["stack"], taken["threadCPUDelta"], strict=True):
            if cpu_time:
                samples[stack is not None and is_whole[stack]] += 1
    return percent_whole(samples)


def compare(bench: Bench, program: str, workload: Command) -> Iterator[Row]:
    record_both(bench, workload)
    profile, symbols = ((bench.scratch / name).read_bytes() for name in THEIR_FILES)
    entries = entry_addresses(json.loads(symbols))
    yield Row(
        f"Whole stacks in a guest, {program}",
        "%",
        whole_in_recording(bench, "ours.perfk"),
        whole_in_profile(json.loads(gzip.decompress(profile)), entries),
        "samply",
        Target("figure", "≥", 99.9),
    )
    size = (bench.scratch / "ours.perfk").stat().st_size
    their_size = len(profile) + len(gzip.compress(symbols))
    yield Row("Its file, with names", "kB", size / 1e3, their_size / 1e3, "samply, gzipped")
    ours, theirs = (
        int((bench.scratch / f"{name}.peak").read_text()) for name in ("ours", "theirs")
    )
    yield Row("Its largest process", "MB", ours * 1024 / 1e6, theirs * 1024 / 1e6, "samply")


def measure(bench: Bench) -> Iterator[Row]:
    samply = bench.run([REPOSITORY / "scripts/conda-program", "samply", VERSION]).strip()
    for program in (bench.perfk, Path(samply)):
        shutil.copy(program, bench.scratch)
    seconds = 2 if bench.quick else 15
    yield from compare(bench, "LAMMPS", workloads.lammps(bench, seconds))
    yield from compare(bench, "python3", workloads.python(bench, seconds))
