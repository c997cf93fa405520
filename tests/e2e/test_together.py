"""One recording with wait, io, counters and fpe passes the checks of each, on every kernel."""

import pytest

import test_counters
import test_fpe
import test_io
import test_wait
from support.guest import in_guest
from support.machine import needs

EXPERIMENTS = "cpu,wait,io,counters=page-faults,fpe"
PROGRAMS = {
    "causes": ["wait/causes.c"],
    "transfers": [test_io.PLANTED],
    "faults": [test_counters.SOURCE],
    "exceptions": test_fpe.PLANTED,
}
# A thread's first sample also takes the faults of the program's start, about 60.
PAGES = 400
JOB = (
    f"causes; faults threads {PAGES} {{}} >faults.out; "
    f"{test_fpe.FLAG_MODES.format('exceptions')}; "
    "mkdir data; cd data; transfers everything"
)


def assert_each_experiment(recording, directory, told):
    for function in test_wait.PLANTED:
        test_wait.assert_cause(recording, function)
    test_wait.assert_lives_add_up(recording)
    files = test_io.files_of(recording, directory=f"{directory}/data")
    for expected in test_io.TRANSFERS.values():
        test_io.assert_transfers(files, expected)
    assert recording.folded("-m", "write_bytes").through("save_state", "save").total() == 3000
    test_counters.assert_threads_exact(recording, told, 3)
    test_counters.assert_functions(recording, PAGES, rel=0.25)
    test_fpe.assert_flags_of_modes(recording)


@needs("bpf")
@pytest.mark.sanitized
def test_a_trace_and_its_views(perfk, workload):
    for name, recipe in PROGRAMS.items():
        (perfk.directory / name).symlink_to(workload(*recipe))
    script = f"PATH=$PWD:$PATH; {JOB.format(200)}"
    recording = perfk.record("sh", "-c", script, options=["-e", EXPERIMENTS, "--trace"])
    assert_each_experiment(recording, perfk.directory, (perfk.directory / "faults.out").read_text())
    assert {"wait_lock", "pwritev"} <= {event["function"] for event in recording.rows("events")}
    for view in ("summary", "threads", "waits", "counters", "files", "fpe", "events"):
        text = perfk.run("report", recording, "-v", view, env={"COLUMNS": 80}).stdout
        assert 0 < max(map(len, text.splitlines())) <= 80, text


@in_guest(
    f"""
    unshare --pid --fork --mount-proc perfk record -e {EXPERIMENTS} -- sh -c '{JOB.format(500)}'
    rm -r data
    pwd >directory
    """,
    **PROGRAMS,
)
def test_sums_on_other_kernels(guest):
    recording = guest.recording()
    directory = (guest.directory / "directory").read_text().strip()
    assert_each_experiment(recording, directory, (guest.directory / "faults.out").read_text())
