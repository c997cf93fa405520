"""`record --events`, against what tests/workloads/events/counted.cpp says of itself."""

import json
import shlex

import pytest

from support.compiler import WORKLOADS
from support.guest import in_guest
from support.machine import mpirun, needs
from support.mpi import each_library

pytestmark = needs("bpf")

COUNTED = "events/counted.cpp"
DEFINITIONS = WORKLOADS / "events/counted.events"
WHOLE = ("--events", DEFINITIONS, "--budget", "off")


def check_events(recording, output, excused=lambda event: False):
    expected = [event for event in map(json.loads, output.splitlines()) if not excused(event)]
    events = [event for event in recording.rows("events") if not excused(event)]
    assert len(events) == len(expected) > 70
    expected.sort(key=lambda event: event["function"])
    events.sort(key=lambda event: event["function"])
    for event, truth in zip(events, expected, strict=True):
        assert truth.pop("shortest", 0) <= event["duration"] <= truth.pop("longest", 0)
        event["label"] = event["label"] or ""
        assert {name: event[name] for name in truth} == truth
    losses = recording.losses()
    assert losses["unreadable_values"] == 1
    assert losses["unended_calls"] == losses["cut_calls"] == losses["lost_events"] == 0


def defining(perfk, text):
    path = perfk.directory / "own.events"
    path.write_text(text)
    return ("--events", path)


@pytest.mark.sanitized
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_values_spans_children_and_libraries(perfk, workload, level):
    library = workload("events/plugged.c", "-shared", "-fPIC", name="libplugged.so")
    script = shlex.join([str(workload(COUNTED, level)), "all", str(library)])
    recording = perfk.record("sh", "-c", f"{script}; true", options=WHOLE)
    check_events(recording, recording.process.stdout)
    assert recording.facts()["experiments"] == "cpu,events"

    perfk.run("merge", "-o", "merged.perfk", recording)
    check_events(perfk.open("merged.perfk"), recording.process.stdout)


def test_attaching_leaves_other_jobs_alone(perfk, workload):
    target = perfk.spawn(workload(COUNTED, "-O2"), "pause", "all")
    target.wait_until(lambda: "ready" in target.stderr, "its start")
    recording = perfk.start_record(options=(*WHOLE, "-p", target.pid))
    recording.wait_until_attached()
    assert perfk.spawn(workload(COUNTED, "-O2"), "enabled").wait().stdout == "0\n"
    target.close_input()
    target.wait()
    recording.process.wait()
    check_events(recording, target.stdout)
    assert recording.losses()["missing_functions"] == 1


@needs("cgroups")
def test_a_cgroup(perfk, workload, cgroup):
    program = workload(COUNTED, "-O2")
    recording = perfk.start_record(options=(*WHOLE, "-G", cgroup))
    recording.wait_until_attached()
    script = 'echo $$ > "$1/step/cgroup.procs" && exec "$2" all'
    output = perfk.spawn("sh", "-c", script, "sh", cgroup, program).wait().stdout
    recording.process.wait()
    check_events(recording, output)


def test_calls_that_never_end_are_counted(perfk, workload):
    options = defining(perfk, 'event a is phase at function "escape" span')
    recording = perfk.record(workload(COUNTED, "-O2"), "escapes", options=options)
    assert recording.losses()["unended_calls"] == 3
    assert len(recording.rows("events")) == 1


def test_a_static_program_behind_a_script(perfk, workload):
    script = f"{workload(COUNTED, '-static')} all; true"
    recording = perfk.record("sh", "-c", script, options=WHOLE)
    check_events(recording, recording.process.stdout)


def test_a_static_program(perfk, workload):
    recording = perfk.record(workload(COUNTED, "-static"), "all", options=WHOLE)
    check_events(recording, recording.process.stdout)


def test_fortran_arguments(perfk, workload):
    options = defining(
        perfk,
        """event scaled is load at function "Domain::Rescale" exit
           value = cells * factor  size = sizes[turn]  label = string[name, _name]
           total = domain::total""",
    )
    recording = perfk.record(workload("events/scaled.f90", "-O0"), options=options)
    [event] = recording.rows("events")
    assert [event[name] for name in ("value", "size", "label", "total")] == [-10, 20, "fine", 14]


@each_library
def test_ranks_beside_an_mpi_trace(perfk, workload, library):
    options = defining(
        perfk,
        """event passed is send at function "MPI_Sendrecv" in "libmpi*.so" span
           from = rank  to = arg4 as int  bytes = 4 * arg2 as int""",
    )
    program = workload("ring_pass.c", "-O1", compiler=f"mpicc.{library}")
    options += ("-e", "mpi", "--trace")
    events = perfk.record(*mpirun(library, 2), program, options=options).rows("events")
    own = [(e["rank"], e["from"], e["to"], e["bytes"]) for e in events if e["function"] == "passed"]
    assert sorted(own) == 25 * [(0, 0, 1, 40)] + 25 * [(1, 1, 0, 40)]
    assert sum(event["function"] == "MPI_Sendrecv" for event in events) >= 50


def test_shed_and_missing_functions_are_reported(perfk, workload):
    options = defining(
        perfk, 'event a is phase at function "descend"\nevent b is phase at function "refine"'
    )
    recording = perfk.record(workload(COUNTED, "-O2"), "flood", options=options)
    assert recording.losses()["shed_functions"] == recording.losses()["missing_functions"] == 1
    assert "own.events:2:30: " in recording.process.stderr
    assert "'mesh::Grid::refine' in counted" in recording.process.stderr


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("cost", "2:9: 'cost' is passed in a floating-point register"),
        ("lsat", "2:9: unknown variable or parameter 'lsat'; did you mean 'last'?"),
        ("to +", "2:13: expected a value"),
    ],
)
def test_mistakes_stop_before_the_job(perfk, workload, value, message):
    options = defining(perfk, f'event a is load at function "post"\nvalue = {value}')
    result = perfk.run("record", *options, workload(COUNTED, "-O2"), "all", status=2)
    assert message in result.stderr
    assert not result.stdout


@in_guest(
    f"printf %s {shlex.quote(DEFINITIONS.read_text())} > counted.events\n"
    "perfk record -F 19 --events counted.events --budget off -- counted all > expected",
    counted=[COUNTED, "-O2"],
)
def test_on_other_kernels(guest):
    """These cannot hold the child of a fork. Its event may be missing, if the recording says so."""
    recording = guest.recording()
    is_late = recording.losses()["late_probes"] > 0
    expected = (guest.directory / "expected").read_text()
    check_events(recording, expected, lambda event: is_late and event.get("to") == 101)
