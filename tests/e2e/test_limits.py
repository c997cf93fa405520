"""Low limits: perfk names the limit before the job starts, or the job runs and the file opens."""

import signal
from collections import Counter

import pytest

from support.machine import needs
from support.perfk import Perfk
from support.truth import assert_only_path

pytestmark = needs("prlimit")

STATUS = 7
MEGABYTE = 1 << 20
# Each resource's flag in ulimit, and limits from too low to enough. Below these, ld.so fails.
LIMITS = {
    "nofile": ("n", [8, 16, 32, 48, 64, 72, 80, 96, 128, 192, 256, 512, 4096]),
    "memlock": ("l", [0, 64 << 10, MEGABYTE]),
    "as": ("v", [size * MEGABYTE for size in (*range(80, 240, 10), 260, 300, 400, 600, 1000)]),
    "data": ("d", [size * MEGABYTE for size in (8, 16, 32, 64, 70, 80, 100, 130, 200, 400)]),
}


@pytest.fixture(
    params=[
        pytest.param("perfk", id="root", marks=needs("bpf")),
        pytest.param("unprivileged", marks=needs("unprivileged")),
    ]
)
def anyone(request) -> Perfk:
    return request.getfixturevalue(request.param)


def record_under(perfk, workload, resource, limit, options=()):
    """Checks a recording under the limit, and says how it went."""
    earlier = set(perfk.directory.iterdir())
    job = ["sh", "-c", f'"$0" 0.1; exit {STATUS}', workload("split.c")]
    prefix = ["prlimit", "--core=0", f"--{resource}={limit}"]
    recording = perfk.record(*job, options=options, prefix=prefix, status=None)
    process, flag = recording.process, LIMITS[resource][0]
    names_limit = f"`ulimit -H{flag}`" in process.stderr or f"ulimit -{flag}" in process.stderr
    if process.returncode != STATUS:
        assert process.returncode == 1, process
        assert names_limit, process
        assert set(perfk.directory.iterdir()) == earlier
        return "refused"
    if recording.facts()["state"] != "finished":
        assert names_limit, process
        return "interrupted"
    assert_only_path(recording.folded(), "main", "solve", "seventy")
    return "whole"


@pytest.mark.stress
@pytest.mark.parametrize("resource", LIMITS)
def test_from_too_little_to_enough(anyone, workload, resource):
    outcomes = {
        limit: record_under(anyone, workload, resource, limit) for limit in LIMITS[resource][1]
    }
    print(f"\n{resource}: {outcomes}")
    assert outcomes[max(outcomes)] == "whole"


@pytest.mark.stress
@needs("bpf")
@pytest.mark.parametrize("resource", LIMITS)
def test_with_many_experiments(perfk, workload, resource):
    options = ["-e", "cpu,wait,io,fpe,counters=software"]
    limits = LIMITS[resource][1][::-2]
    outcomes = Counter(record_under(perfk, workload, resource, limit, options) for limit in limits)
    print(f"\n{resource}: {outcomes}")
    assert outcomes["whole"]


@needs("unprivileged")
@pytest.mark.parametrize(("resource", "limit"), [("nofile", 32), ("data", 32 * MEGABYTE)])
def test_too_little_is_refused_by_name(unprivileged, workload, resource, limit):
    assert record_under(unprivileged, workload, resource, limit) == "refused"


@needs("unprivileged")
def test_a_large_stack_limit_takes_no_room(unprivileged):
    prefix = ["prlimit", f"--as={1000 * MEGABYTE}", f"--stack={900 * MEGABYTE}"]
    recording = unprivileged.record("sh", "-c", "ulimit -s", prefix=prefix)
    assert recording.process.stdout == f"{900 * 1024}\n"


@needs("unprivileged")
def test_a_crash_under_a_limit_keeps_the_commands_status(unprivileged):
    job = ["sh", "-c", f"echo ready; read -r _; exit {STATUS}"]
    recording = unprivileged.start_record(*job, prefix=["prlimit", f"--as={2000 * MEGABYTE}"])
    process = recording.process
    process.wait_for_output("ready")
    recording.wait_until_attached()
    process.send_signal(signal.SIGABRT)
    process.wait_until(lambda: "ulimit -Hv" in process.stderr, "word of the limit")
    process.close_input()
    process.wait(STATUS)
    assert recording.facts()["state"] == "interrupted"
