"""Two perfks record one process at once, and each gets all of it, also after the other has left."""

import signal

import pytest

from support.machine import needs
from support.steady import OUTPUT, SETUPS, STATUS, assert_rounds
from support.truth import start_waiting

pytestmark = [needs("bpf"), pytest.mark.stress]

ROUNDS = 300
PASSIVE = {"OMP_WAIT_POLICY": "passive"}


def attach(perfk, setup, pid):
    recording = perfk.start_record(options=[*setup.options, "-p", pid])
    recording.wait_until_attached()
    return recording


def assert_unharmed(process):
    assert process.wait(STATUS).stdout.replace("ready\ndone\n", "") == OUTPUT


@pytest.mark.parametrize("name", [name for name in SETUPS if name not in ("fpe-trap", "mem-trace")])
def test_both_see_every_round(perfk, workload, name):
    setup = SETUPS[name]
    target = start_waiting(perfk, setup.program(workload), ROUNDS, env=PASSIVE)
    leaver, *stayers = (attach(perfk, setup, target.pid) for _ in range(3))
    leaver.process.send_signal(signal.SIGINT)
    leaver.process.wait()
    target.close_input()
    assert_unharmed(target)
    for recording in stayers:
        recording.process.wait()
        assert_rounds(recording, name, ROUNDS)


def test_a_second_tracer_is_refused(perfk, workload):
    setup = SETUPS["fpe-trap"]
    target = start_waiting(perfk, setup.program(workload), ROUNDS)
    first = attach(perfk, setup, target.pid)
    second = perfk.record(options=[*setup.options, "-p", target.pid], status=1)
    assert "trace" in second.process.stderr.splitlines()[-1]
    assert not second.path.exists()
    target.close_input()
    assert_unharmed(target)
    first.process.wait()
    assert_rounds(first, "fpe-trap", ROUNDS)


def test_one_perfk_around_another_that_traces_memory(perfk, workload):
    setup = SETUPS["mem-trace"]
    inner = perfk.start_record(
        setup.program(workload),
        ROUNDS,
        options=setup.options,
        prefix=[perfk.binary, "record", "-o", "outer.perfk", "-e", "cpu,io", "--"],
    )
    inner.process.close_input()
    assert_unharmed(inner.process)
    assert_rounds(inner, "mem-trace", ROUNDS)
    files = perfk.open("outer.perfk").sums("path", "writes", "files")
    assert files["/dev/null"] >= ROUNDS
