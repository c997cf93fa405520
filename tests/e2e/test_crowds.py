"""Thousands of threads and processes, and reused ids: each task keeps what is its own."""

from collections import Counter

import pytest

from support.machine import IN_PID_NAMESPACE, needs
from support.truth import DECOY, about, both_samplers, record_attached, start_waiting

CROWD = "faults/crowd.c"
THREADS = 2000
PROCESSES = 10_000
MARKS = ("-e", "cpu,io,wait")


def writers(recording, unit):
    """How many threads or processes wrote how many bytes in leave_mark()."""
    rows = recording.rows("functions", "-m", "write_bytes", "--by", unit)
    return Counter(row["total"] for row in rows if row["function"] == "leave_mark")


def report(recording):
    facts = recording.facts()
    costs = {name: facts[name] for name in ("agent_cpu_seconds", "agent_peak_bytes")}
    print("\n", costs, recording.path.stat().st_size, dict(+recording.losses()))


def record_threads(perfk, workload, how, options=()):
    job = [workload(CROWD), "threads", THREADS]
    if how == "launched":
        return perfk.record(*job, options=options)
    return record_attached(perfk, start_waiting(perfk, *job), options=options)


@pytest.mark.stress
@needs("bpf")
@pytest.mark.parametrize("how", ["launched", "attached"])
def test_2000_threads(perfk, workload, how):
    recording = record_threads(perfk, workload, how, MARKS)
    report(recording)
    assert writers(recording, "thread") == {1: THREADS}
    assert len(recording.rows("threads")) == THREADS + 1


@pytest.mark.stress
@needs("unprivileged")
@pytest.mark.parametrize("how", ["launched", "attached"])
def test_2000_threads_of_a_user(unprivileged, workload, how):
    recording = record_threads(unprivileged, workload, how)
    report(recording)
    assert len(recording.rows("threads")) == THREADS + 1
    assert_time_is_accounted_for(recording)


def assert_time_is_accounted_for(recording):
    losses = recording.losses()
    lost = losses["unsampled_time"] + losses["lost_samples"] / int(recording.facts()["frequency"])
    used = float(recording.facts()["target_cpu_seconds"])
    assert recording.selves().total() + lost == pytest.approx(used, rel=0.02)


@pytest.mark.stress
@needs("bpf")
def test_10000_short_processes(perfk, workload):
    recording = perfk.record(workload(CROWD), "processes", PROCESSES, options=MARKS, timeout=550)
    report(recording)
    assert writers(recording, "process") == {1: PROCESSES}


@pytest.mark.stress
@needs("unprivileged")
def test_10000_short_processes_of_a_user(unprivileged, workload):
    recording = unprivileged.record(workload(CROWD), "processes", PROCESSES, timeout=550)
    report(recording)
    assert len(recording.rows("threads")) == PROCESSES + 1
    assert_time_is_accounted_for(recording)


REUSED = 5000
# Runs a command under that id. Both programs have their code at the same fixed addresses.
WITH_ID = f'with_id() {{ echo {REUSED - 1} >/proc/sys/kernel/ns_last_pid; "$@" & wait $!; }}'


def fixed_programs(workload):
    first = workload("split.c", "-no-pie", name="first")
    return first, workload("split.c", "-no-pie", *DECOY, name="second")


@needs("namespaces")
@both_samplers
def test_two_of_the_targets_processes_have_one_id(perfk, workload, sampler):
    job = ["sh", "-c", f'{WITH_ID}; with_id "$0" 0.2; with_id "$1" 0.1', *fixed_programs(workload)]
    recording = perfk.record(*job, options=sampler, prefix=IN_PID_NAMESPACE)
    rows = [row for row in recording.rows("threads") if row["thread"] == REUSED]
    assert sorted(row["command"] for row in rows) == ["first", "second"]
    seconds = {
        (row["object"], row["function"]): row["total"] for row in recording.rows("functions")
    }
    assert seconds["first", "seventy"] == about(0.14)
    assert seconds["second", "decoy"] == about(0.07)


@needs("namespaces")
@both_samplers
def test_a_stranger_takes_the_id_of_a_targets_process(perfk, workload, sampler):
    first, second = fixed_programs(workload)
    job = f"{WITH_ID}; with_id {first} 0.1; echo >ended; read -r _ <gate"
    # The shell's arguments are perfk's command line.
    script = f'{WITH_ID}; mkfifo ended gate; "$@" & read -r _ <ended; '
    script += f"with_id {second} 0.2; echo $! >id; echo >gate; wait"
    prefix = [*IN_PID_NAMESPACE, "sh", "-c", script, "sh"]
    totals = perfk.record("sh", "-c", job, options=sampler, prefix=prefix).totals()
    assert int((perfk.directory / "id").read_text()) == REUSED
    assert totals["seventy"] == about(0.07)
    assert totals["main"] == about(0.1)
    assert not totals["decoy"]
