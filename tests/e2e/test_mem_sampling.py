"""Sampled data addresses rank planted arrays, and page faults tell who first touched them."""

from collections import Counter

import pytest

from support.guest import in_guest
from support.machine import needs

SHARES = {"hot": 0.7, "warm": 0.2, "cool": 0.1}
PAGES = 2048
SECONDS = 0.8
RATE = 499  # for each of two timers
MEM = ["-e", "mem"]
COLUMNS = {"mem_time": "seconds", "mem_reads": "reads", "first_touches": "first_touches"}


def by_array(recording, metric, *options):
    """A heap block goes by the function that made it."""
    sums = Counter()
    for row in recording.rows("data", "-m", metric, "-n", "0", *options):
        name = row["function"] if row["kind"] == "heap" else row["variable"]
        if (name := (name or "").removeprefix("make_")) in SHARES:
            sums[name] += row[COLUMNS[metric]] or 0
    return sums


@pytest.fixture(
    scope="module",
    params=[
        ("global", "-O0", "launched"),
        ("heap", "-O2", "launched"),
        ("global", "-O2", "attached"),
        ("heap", "-O0", "attached"),
    ],
    ids="-".join,
)
def split(request, module_perfk, workload):
    kind, level, how = request.param
    command = [workload("data_split.c", level, "-pthread"), kind, SECONDS]
    if how == "launched":
        return module_perfk.record(*command, options=MEM, rate=RATE)
    target = module_perfk.spawn(*command, "wait")
    target.wait_for_output("ready")
    recording = module_perfk.start_record(options=[*MEM, "-p", target.pid], rate=RATE)
    recording.wait_until_attached()
    target.close_input()
    target.wait()
    recording.process.wait()
    return recording


@needs("bpf")
def test_arrays_are_ranked_by_their_planted_shares(split):
    metric = "mem_reads" if split.facts()["mem_method"] in ("PEBS", "IBS") else "mem_time"
    found = by_array(split, metric)
    assert [name for name, _ in found.most_common()] == list(SHARES)
    shares = {name: value / found.total() for name, value in found.items()}
    assert shares == pytest.approx(SHARES, abs=0.1)
    assert split.folded("-m", metric).through("main", "sweep")


@needs("bpf")
def test_first_touches_name_the_array_the_function_and_the_thread(split):
    planted = pytest.approx(PAGES, rel=0.5)
    filler = next(row["thread"] for row in split.rows("threads") if row["command"] == "filler")
    assert +by_array(split, "first_touches", "--thread", filler) == {
        "hot": planted,
        "warm": planted,
    }
    touches = by_array(split, "first_touches", "--function", "fill_last")
    assert touches["cool"] == pytest.approx(PAGES, rel=0.15)
    assert split.selves("-m", "first_touches")["fill_two"] == pytest.approx(2 * PAGES, rel=0.1)


def caveats(recording):
    return {row["metric"]: row["caveat"] for row in recording.rows("metrics", "-n", "0")}


# A PMU that cannot be opened, and then two that are the software clock under other names.
IN_GUEST = """
pmus=/sys/bus/event_source/devices
uprobe=$(cat $pmus/uprobe/type)
mount -t tmpfs none $pmus
trap 'umount $pmus' EXIT
mkdir -p $pmus/uprobe $pmus/ibs_op/format
echo $uprobe >$pmus/uprobe/type
echo config2:0 >$pmus/ibs_op/format/cnt_ctl
echo 9999 >$pmus/ibs_op/type
perfk record -e mem -- split global 1
echo 1 >$pmus/ibs_op/type
perfk record -e mem -o pmu.perfk -- split global 0.3
mkdir -p $pmus/cpu/format $pmus/cpu/events
echo 1 >$pmus/cpu/type
echo config2:0-15 >$pmus/cpu/format/ldlat
echo ldlat=3 >$pmus/cpu/events/mem-loads
perfk record -e mem -o pebs.perfk -- true
"""


@in_guest(IN_GUEST, split=["data_split.c", "-O2", "-pthread", "-DPAGES=256"])
def test_other_kernels_load_both_methods_and_fall_back(guest):
    recording = guest.recording()
    facts = recording.facts()
    assert "time-weighted estimate" in facts["mem_method"]
    assert "cannot open a perf event" in facts["mem_without_pmu"]
    assert by_array(recording, "mem_time").most_common(1)[0][0] == "hot"
    assert by_array(recording, "first_touches").keys() == SHARES.keys()
    pmu = guest.recording("pmu.perfk")
    assert pmu.facts()["mem_method"] == "IBS"
    # The clock sets no data source, so any access would come from stale bytes.
    assert by_array(pmu, "first_touches").keys() == SHARES.keys()
    assert not any(row["reads"] or row["writes"] for row in pmu.rows("data", "-n", "0"))
    assert not caveats(pmu)["mem_reads"]
    pebs = guest.recording("pebs.perfk")
    assert pebs.facts()["mem_method"] == "PEBS"
    assert "random part of the loads" in caveats(pebs)["mem_reads"]
    assert not caveats(pebs)["mem_writes"]
