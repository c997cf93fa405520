"""New processes wait for their probes, and Valgrind, which dies of one, meets none."""

import pytest

from support.machine import needs

pytestmark = needs("bpf", "valgrind", "mpicc.mpich")

VALGRIND = ("valgrind", "-q", "--tool=none")
QUIET = {"OMP_WAIT_POLICY": "passive", "UCX_TLS": "self", "UCX_MEM_EVENTS": "no"}


@pytest.fixture(scope="module")
def program(workload):
    return workload("neighbour.c", "-fopenmp", compiler="mpicc.mpich")


def start_record(perfk, *command):
    events = perfk.directory / "own.events"
    events.write_text('event allocate is phase at function "allocate" span')
    options = ("-e", "mem,mpi,omp", "--events", events, "--budget", "off")
    return perfk.start_record(*command, options=options, env=QUIET)


def test_valgrind_beside_a_recording_of_the_same_program(perfk, program):
    recording = start_record(perfk, "sh", "-c", f"{program}; true")
    recording.process.wait_until(lambda: recording.process.stdout, "its calls")
    neighbour = perfk.spawn(*VALGRIND, program, env=QUIET)
    neighbour.close_input()
    assert neighbour.wait().stdout == "2 threads\n"
    recording.process.close_input()
    recording.process.wait()

    assert recording.sums("function", "calls", "mpi")["MPI_Barrier"] == 1
    losses = recording.losses()
    regions = recording.sums("construct", "executions", "omp")["parallel"]
    assert regions == 1 or losses["slow_probes"]
    events = [row for row in recording.rows("events") if row["function"] == "allocate"]
    assert len(events) == 2 or losses["late_probes"]
    allocations = recording.totals("-m", "allocations")["allocate"]
    assert allocations == 2 or losses["late_allocator_probes"]


def test_a_recorded_process_under_valgrind_gets_no_probes(perfk, program):
    recording = start_record(perfk, *VALGRIND, program)
    recording.process.close_input()
    assert recording.process.wait().stdout == "2 threads\n"
    assert "runs under Valgrind" in recording.complaints()
