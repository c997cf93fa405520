"""Allocations in -e mem, against what the workloads count themselves."""

import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support.compiler import WORKLOADS
from support.guest import in_guest
from support.machine import needs, wait_until

pytestmark = needs("bpf")

COUNTED = ("allocations/counted.c", "-pthread")
BURST = "allocations/burst.c"
WHOLE = ("-e", "mem", "--budget", "off")
AMOUNTS = ("allocations", "allocated_bytes", "unfreed_bytes")
JEMALLOC = Path("/usr/lib/x86_64-linux-gnu/libjemalloc.so.2")
LATE = "late_allocator_probes"
MIB = 1 << 20


def rows_of(recording, kind):
    return [row for row in recording.rows("allocations") if row["kind"] == kind]


def read_truth(output):
    """By function: calls, bytes and unfreed bytes."""
    truth = {}
    for name, *numbers in re.findall(r"^(\w+) (\d+) (\d+) (\d+)$", output, re.MULTILINE):
        truth.setdefault(name, Counter()).update(dict(zip(AMOUNTS, map(int, numbers), strict=True)))
    return truth


def check_counts(recording, truth, excused=frozenset()):
    functions = truth.keys() - {"peak"}
    assert len(functions) == 7
    rows = rows_of(recording, "allocated")
    for function in functions - excused:
        own = [row for row in rows if function in row["path"].split(";")]
        found = Counter({name: sum(row[name] for row in own) for name in AMOUNTS})
        assert found == truth[function], function


@pytest.fixture(scope="module")
def counted(module_perfk, workload):
    recording = module_perfk.record(workload(*COUNTED), options=WHOLE)
    return recording, read_truth(recording.process.stdout)


def test_counts_every_function_in_threads_and_after_fork(counted):
    check_counts(*counted)
    assert not [name for name, amount in counted[0].losses().items() if amount and "alloc" in name]


def test_high_water_mark(counted):
    recording, truth = counted
    peak = truth["peak"]["allocated_bytes"]
    levels = rows_of(recording, "level")
    highest = max(levels, key=lambda row: row["highest_bytes"])
    assert highest["highest_bytes"] == peak
    assert [row["live_bytes"] for row in levels if row["pid"] == highest["pid"]][-1] == 0

    held = recording.totals("-m", "peak_bytes")
    assert held["summit"] == truth["summit"]["allocated_bytes"]
    assert held["main"] == peak + truth["forked"]["unfreed_bytes"]
    assert not held["family"]
    assert re.search(r"counted\S* \d+ +42\.0 MiB", recording.text("-v", "allocations"))


def test_lists_what_was_never_freed(counted):
    recording, truth = counted
    left = {row["function"]: row for row in rows_of(recording, "unfreed")}
    assert left["leaking"]["unfreed_blocks"] == truth["leaking"]["allocations"]
    assert not left.keys() & {"family", "summit", "threaded"}


@pytest.mark.parametrize("source", ["allocations/counted.cpp", "allocations/counted.f90"])
def test_counts_once_at_the_users_line(perfk, workload, source):
    recording = perfk.record(workload(source), options=WHOLE)
    lines = enumerate((WORKLOADS / source).read_text().splitlines(), 1)
    truth = {
        number: tuple(map(int, told.groups()))
        for number, line in lines
        if (told := re.search(r"(\d+) calls, (\d+) bytes, (\d+) unfreed", line))
    }
    found = {
        row["line"]: tuple(row[name] for name in AMOUNTS)
        for row in rows_of(recording, "allocated")
        if (row.get("file") or "").endswith(source) and row["line"] in truth
    }
    assert truth
    assert found == truth
    assert ("caught" in recording.process.stdout) == source.endswith(".cpp")


@pytest.mark.skipif(not JEMALLOC.exists(), reason="needs libjemalloc2")
def test_another_allocator(perfk, workload):
    recording = perfk.record("env", f"LD_PRELOAD={JEMALLOC}", workload(*COUNTED), options=WHOLE)
    truth = read_truth(recording.process.stdout)
    for name in AMOUNTS:
        found = recording.totals("-m", name)
        for function in ("resizing", "leaking", "summit", "forked"):
            assert found[function] == truth[function][name]


def test_shedding_keeps_large_blocks_and_invents_no_leak(perfk, workload):
    recording = perfk.record(workload(BURST), options=("-e", "mem"))
    assert recording.losses()["shed_allocators"] >= 1
    assert recording.losses()["unended_allocations"] == 0
    assert 0 < recording.totals("-m", "allocations")["burst"] < 3_000_000

    left = recording.totals("-m", "unfreed_bytes")
    assert left["large_after"] == pytest.approx(50 * MIB, abs=4096)
    assert left["main"] == left["large_after"]
    assert recording.totals("-m", "peak_bytes")["large_before"] == 40 * MIB


def has_probe_in_malloc(pid):
    """Whether the first instructions differ from those in the C library's file."""
    maps = Path(f"/proc/{pid}/maps").read_text()
    base, path = re.search(r"^(\w+)-.* (\S+/libc\.so\.6)$", maps, re.MULTILINE).groups()
    symbols = subprocess.run(["nm", "-D", path], capture_output=True, text=True, check=True).stdout
    offset = int(re.search(r"^(\w+) \w malloc@", symbols, re.MULTILINE)[1], 16)
    with Path(f"/proc/{pid}/mem").open("rb", buffering=0) as memory:
        memory.seek(int(base, 16) + offset)
        return memory.read(64) != Path(path).read_bytes()[offset : offset + 64]


def test_attaching_counts_only_what_came_after(perfk, workload):
    bystander = perfk.spawn(workload(BURST), "wait")
    target = perfk.spawn(workload(BURST), "wait")
    target.wait_until(lambda: "ready" in target.stdout, "the first allocation")
    recording = perfk.start_record(options=(*WHOLE, "-p", target.pid))
    recording.wait_until_attached()
    wait_until(lambda: has_probe_in_malloc(target.pid), "the probes")
    assert not has_probe_in_malloc(bystander.pid)
    target.close_input()
    recording.process.wait()
    found = {row["function"]: row["allocated_bytes"] for row in rows_of(recording, "allocated")}
    assert found == {"small_before": 100, "large_before": 40 * MIB, "large_after": 50 * MIB}
    assert recording.totals("-m", "unfreed_bytes")["main"] == 50 * MIB


@in_guest("perfk record -e mem --budget off -- counted 12", counted=COUNTED)
def test_on_other_kernels(guest):
    """These cannot hold the child of a fork, and the recording says so."""
    recording, truth = guest.recording(), read_truth(guest.output())
    check_counts(recording, truth, {"forked"} if recording.losses()[LATE] else set())
