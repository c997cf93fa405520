"""perfk is stopped for ten seconds while the job works. test_full_rings.py also fills the rings."""

import signal
import time

import pytest

from support.machine import needs
from support.steady import OUTPUT, SETUPS, STATUS, assert_rounds

pytestmark = [needs("bpf"), pytest.mark.stress]

ROUNDS = 300
STOP_SECONDS = 10


def stop_at_checkpoint(recording):
    process = recording.process
    process.wait_for_output("ready")
    recording.wait_until_attached()
    process.send_signal(signal.SIGSTOP)
    process.write("\n")
    time.sleep(STOP_SECONDS)
    return process


@pytest.mark.parametrize("name", SETUPS)
def test_nothing_is_lost_while_the_rings_have_room(perfk, workload, name):
    setup = SETUPS[name]
    recording = perfk.start_record(
        setup.program(workload),
        ROUNDS,
        options=setup.options,
        rate=None,
        env={"OMP_WAIT_POLICY": "passive"},
    )
    process = stop_at_checkpoint(recording)
    if name != "mem-trace":  # Its job waits for the agent, and so loses nothing.
        process.wait_for_output("done")
    process.send_signal(signal.SIGCONT)
    process.close_input()
    assert process.wait(STATUS).stdout.replace("ready\ndone\n", "") == OUTPUT
    if name == "fpe-trap":  # Its tracer lets the job go.
        assert recording.losses()["trapping_cut_short"] == 1
    else:
        assert_rounds(recording, name, ROUNDS)


def test_new_processes_stop_waiting_for_their_probes_and_are_counted(perfk, workload):
    count = 20
    script = f'echo ready; read -r _; "$0" processes {count} && echo done'
    options = ["-e", "mem", "--budget", "off"]
    recording = perfk.start_record("sh", "-c", script, workload("faults/crowd.c"), options=options)
    process = stop_at_checkpoint(recording)
    process.wait_for_output("done")
    process.send_signal(signal.SIGCONT)
    process.wait()
    assert recording.losses()["late_allocator_probes"] >= count
