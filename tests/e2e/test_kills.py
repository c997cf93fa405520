"""perfk is killed at any moment: the job goes on as it was, the file opens, and nothing is left."""

import contextlib
import ctypes
import json
import os
import random
import re
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from support.machine import needs, wait_until
from support.perfk import Perfk
from support.steady import OUTPUT, SETUPS, STATUS

pytestmark = needs("bpf", "bpftool")

KILLS = 100
PR_SET_CHILD_SUBREAPER = 36
NEVER_STARTED = 126
# Each lasts until the next begins. SIGINT begins `detaching`, and the job's end `closing`.
PHASES = ("preparing", "starting", "running", "detaching", "closing")
RUNNING_SECONDS = 0.7  # It takes in the first commit.


def children_of(parent="self"):
    found = set()
    with contextlib.suppress(OSError):
        for children in Path(f"/proc/{parent}/task").glob("*/children"):
            found.update(map(int, children.read_text().split()))
    return found


def descendants_of(parent="self"):
    children = children_of(parent)
    return children.union(*map(descendants_of, children))


@pytest.fixture
def reap_orphans():
    """Makes this process the parent of orphans. Gives a function that awaits their statuses."""
    earlier = children_of()

    def reap():
        statuses = []

        def all_are_gone():
            for pid in children_of() - earlier:
                ended, status = os.waitpid(pid, os.WNOHANG)
                if ended:
                    statuses.append(os.waitstatus_to_exitcode(status))
            return children_of() <= earlier

        wait_until(all_are_gone, "the end of all that perfk started")
        return statuses

    assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    yield reap
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)


def bpf_objects_of(pid):
    held = set()
    with contextlib.suppress(OSError):
        for info in Path(f"/proc/{pid}/fdinfo").iterdir():
            with contextlib.suppress(OSError):
                held.update(re.findall(r"^(prog|map|link)_id:\s*(\d+)", info.read_text(), re.M))
    return held


def still_loaded(objects):
    def listed(kind):
        listing = subprocess.run(["bpftool", "-j", kind], capture_output=True).stdout
        return {(kind, str(row.get("id"))) for row in json.loads(listing)}

    return any(objects & listed(kind) for kind in {kind for kind, _ in objects})


def altered_files(pid, directory):
    """The files in the directory whose code differs in the process's memory."""
    altered = []
    with contextlib.suppress(OSError), open(f"/proc/{pid}/mem", "rb") as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            span, rights, offset, *_, path = line.split()
            if "x" in rights and Path(path).parent == directory:
                start, end = (int(address, 16) for address in span.split("-"))
                with open(path, "rb") as file:
                    code = os.pread(file.fileno(), end - start, int(offset, 16))
                if not code.startswith(os.pread(memory.fileno(), len(code), start)):
                    altered.append(path)
    return altered


class Run:
    """One recording of steady.c, in a directory that is also its TMPDIR."""

    def __init__(self, perfk, setup, job):
        self.directory = perfk.directory
        self.has_launcher = len(job) > 1
        self.code_directory = job[-1].parent
        environment = {"TMPDIR": self.directory, "OMP_WAIT_POLICY": "passive"}
        options = ["-q", *setup.options]
        self.recording = perfk.start_record(*job, options=options, rate=None, env=environment)
        self.process = self.recording.process

    def finish_phase(self, phase):
        if phase == "preparing":
            self.process.wait_until(self.recording.path.exists, "the file")
        elif phase == "starting":
            self.process.wait_for_output("running")
        elif phase == "running":
            time.sleep(RUNNING_SECONDS)
        else:
            self.process.wait_until(lambda: not self.holds_the_file(), "the closed file")

    def holds_the_file(self):
        with contextlib.suppress(OSError):
            links = map(os.readlink, Path(f"/proc/{self.process.pid}/fd").iterdir())
            return any(link.startswith(f"{self.directory}/") for link in links)
        return True

    def enter(self, phase):
        if phase != "preparing":
            self.finish_phase("preparing")
        if phase in PHASES[2:]:
            self.finish_phase("starting")
        if phase == "detaching":
            self.process.send_signal(signal.SIGINT)
        if phase == "closing":
            self.stop_job()
            self.process.wait_for_output("finished")

    def stop_job(self):
        (self.directory / "stop").touch()

    def altered_code(self):
        """MPICH's ranks leave perfk's session, but orphans stay below this process."""
        tasks = descendants_of()
        return [path for pid in tasks for path in altered_files(pid, self.code_directory)]


def time_phases(run, probes):
    """Also shows that the checks for what is left see it while it is there."""
    seconds = {}
    for phase in PHASES[:-1]:
        if phase == "detaching":
            objects = bpf_objects_of(run.process.pid)
            assert still_loaded(objects) == bool(objects)
            assert bool(run.altered_code()) == probes
            run.process.send_signal(signal.SIGINT)
        start = time.monotonic()
        run.finish_phase(phase)
        seconds[phase] = time.monotonic() - start
    run.stop_job()
    assert run.process.wait(STATUS).stdout == OUTPUT
    return seconds | {"closing": seconds["detaching"]}


def kill_and_check(run, number, reap_orphans):
    """Returns the state in which the file was left."""
    objects = bpf_objects_of(run.process.pid)
    run.process.send_signal(number)
    own_status = run.process.wait(None).returncode
    wait_until(lambda: not still_loaded(objects), "the BPF objects' end")
    wait_until(lambda: not run.altered_code(), "the probes' removal")
    run.stop_job()
    statuses = {own_status, *reap_orphans()} - {0}
    output = run.process.stdout
    if number == signal.SIGTERM:  # It is passed on. A launcher has words and statuses for that.
        assert run.has_launcher or OUTPUT.startswith(output)
        assert run.has_launcher or statuses <= {STATUS, NEVER_STARTED, -number}
    elif output:
        assert output == OUTPUT
        assert not re.sub("perfk: warning: .*\n", "", run.process.stderr)
        assert statuses <= {STATUS, -number}
    else:
        assert statuses <= {NEVER_STARTED, -number}
    assert {path.name for path in run.directory.iterdir()} <= {"stop", run.recording.path.name}
    if not run.recording.path.exists():
        assert not output
        return "no file"
    run.recording.text()
    state = run.recording.facts()["state"]
    assert number == signal.SIGKILL or state != "interrupted"
    return state


@pytest.mark.stress
@pytest.mark.timeout(0)  # Each wait has a limit of its own.
@pytest.mark.parametrize("name", SETUPS)
def test_a_hundred_kills(perfk_binary, tmp_path, workload, reap_orphans, name):
    setup, generator, states = SETUPS[name], random.Random(name), Counter()
    job = setup.job(workload)

    @contextlib.contextmanager
    def new_run(label):
        (tmp_path / label).mkdir()
        with Perfk(perfk_binary, tmp_path / label) as perfk:
            yield Run(perfk, setup, job)

    with new_run("whole") as run:
        seconds = time_phases(run, probes="--budget" in setup.options)
    for kill in range(KILLS):
        phase = PHASES[kill % len(PHASES)]
        number = signal.SIGTERM if kill % 11 == 10 else signal.SIGKILL
        with new_run(f"{kill}-{phase}-{number.name}") as run:
            run.enter(phase)
            time.sleep(generator.uniform(0, seconds[phase]))
            states[kill_and_check(run, number, reap_orphans)] += 1
    print(f"\n{name}: {dict(states)}")
    assert len(states) == 3, "the kills came before, during and after the recording"


@needs("strace")
@pytest.mark.parametrize(
    ("call", "files"), [("pwrite64", 0), ("fsync", 1)], ids=["creating", "repacking"]
)
def test_a_kill_leaves_no_half_written_file(perfk, call, files):
    killer = ["strace", "-o", "/dev/null", "-e", f"inject={call}:signal=KILL"]
    perfk.record("true", options=["--no-bpf"], prefix=killer, status=-signal.SIGKILL)
    left = list(perfk.directory.iterdir())
    assert [perfk.open(path).facts()["state"] for path in left] == ["finished"] * files
