"""The counters experiment, against planted page faults and each thread's own getrusage()."""

import os
import signal
from collections import namedtuple
from pathlib import Path

import pytest

from support.guest import in_guest
from support.machine import AS_UNPRIVILEGED, IN_PID_NAMESPACE, needs, require
from support.truth import both_samplers, record_attached, start_waiting

SOURCE = "counters/faults.c"
PLANTED = {"touch_once": 1, "touch_twice": 2, "touch_thrice": 3}
# What a thread may still fault in after its last look at its own count, or before the exec.
SLACK = {"first": 3, "second": 3, "lasting": 3, "child": 3, "main": 30}

Told = namedtuple("Told", "name faults switches seconds")

both_readings = pytest.mark.parametrize("mode", ["total", "sample"])
needs_pmu = pytest.mark.skipif(
    not list(Path("/sys/bus/event_source/devices").glob("cpu*")),
    reason="needs hardware counters: this machine has no PMU",
)


def told_by(output, ready=False):
    """What each thread said last of itself, by its id: at its end, or at its checkpoint."""
    lines = [line.split() for line in output.splitlines()]
    return {
        int(words[1]): Told(words[0], int(words[2]), int(words[3]), int(words[4]) / 1e9)
        for words in lines
        if len(words) == 5 and (words[0] == "ready" if ready else words[0] in SLACK)
    }


def by_thread(recording, metric="page-faults"):
    sums = recording.sums("thread", "self", "functions", "-m", metric, "--by", "thread")
    return {int(thread): value for thread, value in sums.items()}


def assert_threads_exact(recording, output, threads):
    told, before = told_by(output), told_by(output, ready=True)
    counted = by_thread(recording)
    assert len(told) == threads
    if recording.losses()["merged_threads"]:
        # Without BPF, some kernels, such as Debian's 6.1, do not report an ended thread's counts.
        assert "stacks_walked_in_kernel" not in recording.facts()
        assert recording.totals("-m", "page-faults")["[thread and offspring]"]
        total = sum(t.faults for t in told.values()) - sum(t.faults for t in before.values())
        assert total - 100 <= sum(counted.values()) <= total + 30 + 3 * threads
        return
    # The kernel takes a few faults on a thread's behalf.
    unseen = 4 if recording.facts()["counted_in"] == "user mode" else 0
    # The kernel may skip a context switch's program. perfk then drops counts, and must say so.
    losses = +recording.losses()
    dropped = losses.pop("lost_readings", 0)
    for tid, thread in told.items():
        faults = thread.faults - (before[tid].faults if tid in before else 0)
        if dropped:
            assert counted[tid] <= faults + SLACK[thread.name], thread
        elif thread.name == "main" and not before:
            # getrusage also counts from the fork to the exec, and the pages of the arguments.
            assert faults - 100 <= counted[tid] <= faults + SLACK["main"]
        else:
            assert faults - unseen <= counted[tid] <= faults + SLACK[thread.name], thread
    assert not [name for name in losses if name.startswith("lost_")]


def assert_functions(recording, pages, **tolerance):
    totals = recording.totals("-m", "page-faults")
    planted = {name: share * pages for name, share in PLANTED.items()}
    assert {name: totals[name] for name in planted} == pytest.approx(planted, **tolerance)
    assert totals["touch_nothing"] <= 0.1 * pages


def skip_if_only_totals(recording):
    if recording.facts()["counters_mode"] == "total":
        assert "counting totals per thread" in recording.process.stderr
        pytest.skip("needs Linux 6.12 to read inherited counters at samples")


@pytest.fixture
def faults(workload):
    return workload(SOURCE)


@both_samplers
@both_readings
@pytest.mark.sanitized
def test_each_threads_total_is_exact(perfk, faults, sampler, mode):
    options = ["-e", f"counters=task-clock,{mode},page-faults,context-switches", *sampler]
    require("root")  # Context switches happen in the kernel.
    recording = perfk.record(faults, "threads", 1000, 20, options=options)
    assert_threads_exact(recording, recording.process.stdout, 3)
    seconds, switches = by_thread(recording, "task-clock"), by_thread(recording, "context-switches")
    for tid, thread in told_by(recording.process.stdout).items():
        # task-clock includes the time that a hypervisor steals.
        assert thread.seconds * 0.9 - 0.002 <= seconds[tid] <= thread.seconds * 1.5 + 0.2
        if thread.name == "second":
            assert 50 <= thread.switches <= switches[tid] <= thread.switches + 10
    if mode == "total":
        assert set(recording.totals("-m", "page-faults")) == {"[whole thread]"}


@both_samplers
@both_readings
def test_short_processes_are_exact(perfk, faults, sampler, mode):
    options = ["-e", f"counters={mode},page-faults", *sampler]
    recording = perfk.record(faults, "children", 10, 0, options=options)
    assert_threads_exact(recording, recording.process.stdout, 21)


@both_samplers
def test_samples_charge_call_paths_beside_cpu(perfk, faults, sampler):
    options = ["-e", "cpu,counters=page-faults", *sampler]
    recording = perfk.record(faults, "threads", 1000, 100, options=options, rate=499)
    skip_if_only_totals(recording)
    assert_functions(recording, 1000, rel=0.1)
    assert_threads_exact(recording, recording.process.stdout, 3)
    assert recording.folded("-m", "page-faults").through("second_thread", "touch_thrice")
    assert recording.totals("-m", "cpu")["touch_nothing"] == pytest.approx(0.1, rel=0.3)


@both_samplers
@pytest.mark.stress
def test_overflow_charges_each_event_its_own_period(perfk, faults, sampler):
    options = ["-e", "counters=page-faults/5,task-clock/10000000", *sampler]
    recording = perfk.record(faults, "threads", 500, 600, options=options)
    assert_functions(recording, 500, rel=0.4)
    assert recording.totals("-m", "page-faults")["touch_thrice"] % 5 == 0
    assert recording.totals("-m", "task-clock")["touch_thrice"] == pytest.approx(0.9, rel=0.3)


@both_samplers
@pytest.mark.sanitized
def test_overflow_at_each_fault(perfk, faults, sampler):
    options = ["-e", "counters=page-faults/1", *sampler]
    # The first calls of mmap and clock_gettime fault too.
    assert_functions(perfk.record(faults, "threads", 100, 100, options=options), 100, abs=8)


@needs("unprivileged")
@pytest.mark.parametrize(
    "mode", ["total", "sample", pytest.param("overflow", marks=pytest.mark.stress)]
)
def test_without_privileges(unprivileged, faults, mode):
    events = "page-faults/5" if mode == "overflow" else "page-faults"
    options = ["-e", f"counters={mode},{events}"]
    recording = unprivileged.record(
        faults, "threads", 500, 500 if mode == "overflow" else 100, options=options
    )
    if mode != "overflow":
        assert_threads_exact(recording, recording.process.stdout, 3)
    if mode != "total":
        skip_if_only_totals(recording)
        assert_functions(recording, 500, rel=0.4 if mode == "overflow" else 0.2)
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) == 2:
        assert recording.facts()["counted_in"] == "user mode"


@both_samplers
@both_readings
def test_attaching_counts_from_then_on(perfk, faults, sampler, mode):
    target = start_waiting(perfk, faults, "threads", 500, 20, "wait")
    options = ["-e", f"counters={mode},page-faults", *sampler]
    recording = record_attached(perfk, target, options=options)
    assert_threads_exact(recording, target.stdout, 3)
    assert set(by_thread(recording)) == set(told_by(target.stdout))


@both_samplers
@both_readings
def test_a_thread_that_outlives_the_recording(perfk, faults, sampler, mode):
    target = start_waiting(perfk, faults, "lasting", 500, 0, "wait")
    options = ["-p", target.pid, "-e", f"counters={mode},page-faults", *sampler]
    recording = perfk.start_record(options=options)
    recorder = recording.wait_until_attached()
    target.close_input()
    target.wait_until(lambda: target.stdout.count("lasting") == 2, "the planted faults")
    os.kill(recorder, signal.SIGINT)
    recording.process.wait()
    assert 1000 <= sum(by_thread(recording).values()) <= 1040
    if sampler:
        assert recording.losses()["merged_threads"] == 1
    else:
        assert_threads_exact(recording, target.stdout, 1)


@needs("cgroups")
@both_samplers
@both_readings
def test_a_cgroup(perfk, faults, cgroup, sampler, mode):
    target = start_waiting(perfk, faults, "threads", 500, 20, "wait")
    (cgroup / "step" / "cgroup.procs").write_text(str(target.pid))
    options = ["-G", cgroup, "-e", f"counters={mode},page-faults", *sampler]
    recording = perfk.start_record(options=options)
    recording.wait_until_attached()
    perfk.spawn(faults, "children", 10, 0).wait()
    target.close_input()
    recording.process.wait()
    assert_threads_exact(recording, target.stdout, 3)
    assert set(by_thread(recording)) == set(told_by(target.stdout))


@needs("bpf", "namespaces", "nsenter")
@both_readings
def test_the_whole_node(perfk, faults, mode):
    holder = start_waiting(perfk, *IN_PID_NAMESPACE, "sh", "-c", "echo ready; exec cat")
    (init,) = set(holder.members()) - {holder.pid}
    inside = ["nsenter", "--target", init, "--pid", "--mount"]
    options = ["-a", "-e", f"counters={mode},page-faults"]
    recording = perfk.start_record(options=options, prefix=inside)
    recorder = recording.wait_until_attached()
    target = perfk.spawn(*inside, faults, "threads", 500, 20).wait()
    os.kill(recorder, signal.SIGINT)
    recording.process.wait()
    assert_threads_exact(recording, target.stdout, 3)


@needs("unprivileged")
@pytest.mark.parametrize(
    ("argument", "complaint"),
    [
        ("total,sample,page-faults", "one mode at a time"),
        ("total,page-faults/10", "only the mode 'overflow'"),
        ("task-clock/1000", "the least period is 1000000"),
    ],
)
def test_contradictions_and_floods_are_refused_before_the_job(perfk, argument, complaint):
    result = perfk.run("record", "-e", f"counters={argument}", "--", "echo", "ran", status=2)
    assert complaint in result.stderr
    assert not result.stdout


@needs_pmu
@both_samplers
@pytest.mark.parametrize("mode", ["total", "sample", "overflow"])
def test_instructions_follow_the_planted_work(perfk, faults, sampler, mode):
    options = ["-e", f"counters={mode},instructions", *sampler]
    recording = perfk.record(faults, "threads", 200, 1000, options=options)
    counted = by_thread(recording, "instructions")
    tids = {thread.name: tid for tid, thread in told_by(recording.process.stdout).items()}
    assert counted[tids["second"]] / counted[tids["first"]] == pytest.approx(1.5, rel=0.3)


def guest_script():
    lines = ["echo 2 >/proc/sys/kernel/perf_event_paranoid"]
    for user, prefix in (("root", ""), ("user", " ".join(AS_UNPRIVILEGED))):
        for mode, events in (("sample", "page-faults"), ("overflow", "page-faults/1")):
            name = f"{user}-{mode}"
            record = f"perfk record -o {name}.perfk -e counters={events}"
            lines.append(f"{prefix} {record} -- faults threads 200 1000 >{name}.out 2>{name}.err")
    return "\n".join(lines)


on_old_kernels = in_guest(guest_script(), faults=[SOURCE])
both_users = pytest.mark.parametrize("user", ["root", "user"])


@pytest.mark.stress
@on_old_kernels
@both_users
def test_totals_are_exact_on_old_kernels(guest, user):
    recording = guest.recording(f"{user}-sample.perfk")
    assert_threads_exact(recording, (guest.directory / f"{user}-sample.out").read_text(), 3)
    if (guest.kernel, user) == ("6.1", "user"):
        assert "counting totals per thread" in (guest.directory / "user-sample.err").read_text()
    else:
        # Some releases of 6.12 do not report a thread's counts at its end.
        assert user == "user" or not recording.losses()["merged_threads"]
        assert_functions(recording, 200, rel=0.25)


@pytest.mark.stress
@on_old_kernels
@both_users
def test_a_period_of_one_finds_every_fault(guest, user):
    # The first calls of mmap and clock_gettime fault too.
    assert_functions(guest.recording(f"{user}-overflow.perfk"), 200, abs=8)
