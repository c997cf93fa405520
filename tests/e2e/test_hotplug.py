"""CPUs go offline and come online during a recording: what runs on them is recorded or counted."""

import pytest

from support.guest import in_guest
from support.machine import AS_UNPRIVILEGED
from support.truth import assert_only_path

# The second CPU is absent at the start, and later away for too short a time to be seen so.
after_hotplug = in_guest(
    f"""
    online=/sys/devices/system/cpu/cpu1/online
    trap 'echo 1 >$online' EXIT
    echo 2 >/proc/sys/kernel/perf_event_paranoid
    mkfifo gate user-gate; chmod 666 user-gate
    echo 0 >$online
    {" ".join(AS_UNPRIVILEGED)} perfk record -o user.perfk -- sh -c 'read -r _' <>user-gate &
    settle $!
    attach -e cpu,counters=page-faults -- sh -ec '
        read -r _ <gate; taskset 2 first 0.3; echo >done
        read -r _ <gate; taskset 2 second 0.3; taskset 2 crowd processes 20'
    reopened() {{
        before=$(find /proc/$recorder/fd -lname '*perf_event*' | wc -l)
        echo 1 >$online
        until [ $(find /proc/$recorder/fd -lname '*perf_event*' | wc -l) -gt $before ]; do
            sleep 0.2
        done
        settle $recorder
    }}
    reopened; echo >gate
    until [ -e done ]; do sleep 0.2; done
    echo >user-gate
    echo 0 >$online
    reopened; echo >gate
    wait
    """,
    first=["split.c", "-Dseventy=after_arrival"],
    second=["split.c", "-Dseventy=after_return"],
    crowd=["faults/crowd.c"],
)

pytestmark = pytest.mark.stress


@after_hotplug
def test_samples_and_names_resume(guest):
    recording = guest.recording()
    for function in ("after_arrival", "after_return"):
        assert_only_path(recording.folded(), "main", "solve", function)
    assert 0 < recording.losses()["unwatched_cpu_time"] < 30


@after_hotplug
def test_counters_resume(guest):
    rows = guest.recording().rows("threads", "-m", "page-faults")
    faults = guest.recording().sums(
        "thread", "self", "functions", "-m", "page-faults", "--by", "thread"
    )
    members = [row["thread"] for row in rows if row["command"] == "exe"]
    assert len(members) == 20
    assert all(20 < faults[thread] < 500 for thread in members), faults


@after_hotplug
def test_a_users_recording_counts_a_cpu_that_it_cannot_reach(guest):
    assert guest.recording("user.perfk").losses()["unwatched_cpu_time"] > 0.3
