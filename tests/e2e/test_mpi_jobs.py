"""What the mpi experiment does to a job: times, stacks, attaching, the budget, and no harm."""

import re
import signal
import subprocess
from pathlib import Path

import pytest

from support.machine import needs, wait_until
from support.mpi import (
    LIBRARIES,
    Job,
    Ledger,
    assert_ledger,
    assert_same,
    assert_traffic,
    build,
    by_rank,
    each_library,
    scenes,
)

# As in scenes.c.
DELAY = 0.4
BURN_SECONDS = 0.3
POLL_SECONDS = 1.0
POLLS = 60000

bpf = needs("bpf")


@pytest.fixture(scope="module", params=LIBRARIES)
def delayed(request, module_perfk, workload):
    return scenes(module_perfk, workload, request.param, "delay", "reduce").record().recording


@bpf
def test_delay_is_time_in_the_call_that_waited(delayed):
    seconds = by_rank(delayed, "seconds")
    assert seconds[1, "MPI_Recv"] == pytest.approx(DELAY, abs=0.15)
    assert seconds[0, "MPI_Allreduce"] == pytest.approx(2 * DELAY, abs=0.15)
    assert seconds[0, "MPI_Send"] < 0.15
    assert seconds[1, "MPI_Allreduce"] < 0.15


@bpf
def test_stacks_are_whole_inside_probed_calls(delayed):
    stacks = delayed.folded().through("slow_operation")
    assert stacks.total() > 0.5 * BURN_SECONDS * 199
    for path in stacks:
        assert path[0] == "_start"
        assert re.search(r";main;reduce_slowly;P?MPI_Reduce;", ";".join(path))


@bpf
@each_library
def test_exceptions_and_longjmp_leave_calls_as_without_perfk(perfk, workload, library):
    job = Job(perfk, library, 2, build(workload, library, "escapes.cc")).record()
    assert job.recording.process.stdout.split() == ["caught", "caught", "landed", "landed"]
    assert_same(by_rank(job.recording, "calls"), job.ledger.calls)
    assert_traffic(job.recording, job.ledger)
    assert job.recording.losses()["untimed_calls"] == 8


@bpf
@each_library
def test_attaching_to_a_running_job(perfk, workload, library):
    job = scenes(perfk, workload, library, "ring", "pause", "ring")
    launcher = job.start()
    job.wait_for_pause(launcher)
    recording = perfk.start_record(options=["-e", "mpi", "-p", launcher.pid], rate=None)
    recording.wait_until_attached()
    job.resume()
    launcher.wait()
    recording.process.wait()
    assert_ledger(recording, Ledger(job.directory, after="pause"))


def changed_functions(pid):
    """The functions of a process's MPI library whose code differs from the file's."""
    maps = Path(f"/proc/{pid}/maps").read_text()
    *numbers, path = re.search(
        r"(\w+)-(\w+) r-xp (\w+) .* (/.*/libmpi(?:ch)?\.so.*)", maps
    ).groups()
    start, end, offset = (int(number, 16) for number in numbers)
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory, open(path, "rb") as file:
        memory.seek(start)
        file.seek(offset)
        changed = [
            offset + page + at
            for page in range(0, end - start, 4096)
            if (now := memory.read(4096)) != (before := file.read(4096))
            for at in range(len(before))
            if now[at] != before[at]
        ]
    # These libraries' code has the same offsets as addresses.
    symbols = subprocess.check_output(["nm", "-DS", "--defined-only", path], text=True)
    functions = [
        (range(int(first, 16), int(first, 16) + int(size, 16)), name)
        for first, size, name in re.findall(r"(\w+) (\w+) [TW] (?!MPI_)P?(\w+)", symbols)
    ]
    return {next((name for span, name in functions if at in span), hex(at)) for at in changed}


@needs("bpf", "nm")
@each_library
def test_another_job_is_neither_recorded_nor_probed(perfk, workload, library):
    job = scenes(perfk, workload, library, "pause", "ring")
    outsider = scenes(perfk, workload, library, "ring", "pause", "ring")
    recorder = job.start_record()
    assert "MPI_Send" in changed_functions(job.wait_for_pause(recorder)[0])
    launcher = outsider.start()
    for pid in outsider.wait_for_pause(launcher):
        assert not changed_functions(pid)
    outsider.resume()
    launcher.wait()
    job.resume()
    recorder.wait()
    assert_ledger(job.recording, job.ledger)


@needs("bpf", "nm")
def test_killing_perfk_leaves_the_job_unharmed(perfk, workload):
    job = scenes(perfk, workload, "mpich", "ring", "pause", "ring")
    recorder = job.start_record()
    pids = job.wait_for_pause(recorder)
    recorder.send_signal(signal.SIGKILL)
    recorder.wait(-signal.SIGKILL)
    wait_until(lambda: "MPI_Send" not in changed_functions(pids[0]), "the probes' removal")
    job.resume()
    wait_until(lambda: recorder.stdout == "sum 1\nsum 1\n", "the job's output")
    wait_until(
        lambda: all("MPI_Finalize" in path.read_text() for path in job.directory.glob("*.ledger")),
        "the ranks' ends",
    )


def assert_marked_as_estimate(recording):
    report = recording.perfk.run("report", recording, "-v", "mpi")
    assert re.search(r"MPI_Iprobe +~", report.stdout)
    assert "estimated from samples" in report.stdout + report.stderr


@bpf
def test_polling_is_shed_marked_and_estimated(perfk, workload):
    job = scenes(perfk, workload, "mpich", "poll_long", "ring").record()
    recording = job.recording
    assert recording.losses()["shed_functions"] == 1
    assert re.search(r"MPI_Iprobe.*--budget off", recording.complaints())
    assert "MPI_Iprobe" in recording.process.stderr
    # On a loaded machine, the loop takes longer than its CPU time.
    assert by_rank(recording, "seconds")[0, "MPI_Iprobe"] > 0.6 * POLL_SECONDS
    assert_marked_as_estimate(recording)
    assert [row["function"] for row in recording.rows("mpi") if row["estimated"]] == ["MPI_Iprobe"]
    calls = by_rank(recording, "calls")
    assert calls.pop((0, "MPI_Iprobe")) > 0
    assert_same(calls, job.ledger.calls)


@bpf
def test_budget_off_keeps_every_call(perfk, workload):
    job = scenes(perfk, workload, "mpich", "poll_counted").record("--budget", "off")
    assert by_rank(job.recording, "calls")[0, "MPI_Iprobe"] == POLLS
    assert job.recording.losses()["shed_functions"] == 0


@pytest.mark.parametrize("budget", ["", "0", "-5", "101", "nan", "5x", "never"])
def test_bad_budget_is_refused(perfk, budget):
    process = perfk.run("record", "-e", "mpi", f"--budget={budget}", "--", "true", status=2)
    assert re.search(r"--budget.*off", process.stderr)


@needs("unprivileged")
def test_time_is_estimated_without_privileges(unprivileged, workload):
    words = scenes(unprivileged, workload, "mpich", "poll_long").words
    recording = unprivileged.record(*words, options=["-e", "mpi"], rate=None)
    assert "estimated" in recording.process.stderr
    (row,) = (row for row in recording.rows("mpi") if row["function"] == "MPI_Iprobe")
    assert row["seconds"] == pytest.approx(POLL_SECONDS, rel=0.3)
    assert row["calls"] is None
    assert row["bytes"] is None
    assert_marked_as_estimate(recording)
