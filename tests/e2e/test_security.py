"""A root perfk reads and writes nothing for a user that the user could not."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from support.machine import AS_UNPRIVILEGED, UNPRIVILEGED_ID, needs

pytestmark = needs("bpf", "setpriv")

MARKER = "a line of the planted file"


def give(path):
    os.chown(path, UNPRIVILEGED_ID, UNPRIVILEGED_ID, follow_symlinks=False)
    return path


class Scene:
    """A user's directory, root's file outside it, and a program whose source is a link to that."""

    def __init__(self, directory, workload):
        self.home = directory / "home"
        self.home.mkdir()
        give(self.home)
        self.planted = directory / "planted"
        self.planted.write_text(f"{MARKER}\n" * 10)
        os.utime(self.planted, (0, 0))
        self.link = self.link_to_planted("source.c")
        self.program = self.home / "pointing"
        shutil.copy(workload("pointing.c", f'-DSOURCE="{self.link}"'), self.program)

    def link_to_planted(self, name):
        (self.home / name).symlink_to(self.planted)
        return give(self.home / name)


@pytest.fixture
def scene(public_path, workload):
    return Scene(public_path, workload)


@pytest.fixture(params=[True, False], ids=["readable", "root-only"])
def readable(request, scene):
    """The readable case shows that only the guard keeps the marker out."""
    scene.planted.chmod(0o644 if request.param else 0o600)
    return request.param


def has_marker(recording):
    assert recording.selves()["main"] > 0
    return MARKER in recording.text("-v", "source", "--function", "main")


def test_source_is_read_as_the_process(perfk, scene, readable):
    assert has_marker(perfk.record(*AS_UNPRIVILEGED, scene.program)) == readable


def test_source_is_read_as_the_programs_owner_when_root_runs_it(perfk, scene, readable):
    assert has_marker(perfk.record(give(scene.program))) == readable


def test_source_is_read_as_the_files_owner_also_for_roots_processes(perfk, scene, readable, cgroup):
    owner = f"{UNPRIVILEGED_ID}:{UNPRIVILEGED_ID}"
    enter = 'echo $$ >"$0/cgroup.procs"; echo ready; read -r _; exec "$1"'
    job = perfk.spawn("sh", "-c", enter, cgroup, scene.program)
    job.wait_for_output("ready")
    options = ["--owner", owner, "-G", cgroup]
    recording = perfk.start_record(options=options, output=scene.home / "job.perfk")
    recording.wait_until_attached()
    job.close_input()
    recording.process.wait(0)
    assert has_marker(recording) == readable


@pytest.mark.parametrize("users_file", [True, False], ids=["users-file", "roots-file"])
def test_symbolize_reads_source_as_the_user(perfk, scene, readable, users_file):
    command = [*(() if users_file else AS_UNPRIVILEGED), scene.program]
    recording = perfk.record(*command, options=["--no-source"], output=scene.home / "job.perfk")
    if users_file:
        give(recording.path)
    perfk.run("symbolize", recording)
    assert has_marker(recording) == readable
    assert recording.path.stat().st_uid == (UNPRIVILEGED_ID if users_file else 0)


def test_a_debug_link_is_followed_as_the_process(perfk, scene, readable):
    debug = scene.planted.with_name("pointing.debug")
    for options in (
        ["--only-keep-debug", scene.program, debug],
        ["--strip-all", f"--add-gnu-debuglink={debug}", scene.program],
    ):
        perfk.spawn("objcopy", *options).wait(0)
    debug.chmod(scene.planted.stat().st_mode)
    (scene.home / debug.name).symlink_to(debug)
    assert ("main" in perfk.record(*AS_UNPRIVILEGED, scene.program).selves()) == readable


JIT_WITH_MAP = """
mount -t tmpfs none /tmp && cat >/tmp/jit && chmod 755 /tmp/jit || exit
map=/tmp/perf-$$.map
{prepare}
exec {as_user} /tmp/jit
"""


def record_jit(perfk, workload, prepare):
    script = 'exec <"$0"' + JIT_WITH_MAP.format(prepare=prepare, as_user=" ".join(AS_UNPRIVILEGED))
    return perfk.record("unshare", "--mount", "sh", "-c", script, workload("jit.c"))


@needs("namespaces")
@pytest.mark.parametrize(
    ("owner", "mode", "named"),
    [(UNPRIVILEGED_ID, 600, True), (0, 622, False), (UNPRIVILEGED_ID + 1, 666, False)],
    ids=["own", "root-only", "another-users"],
)
def test_whose_perf_map_is_read(perfk, workload, owner, mode, named):
    prepare = f"chmod -t /tmp; : >$map; chown {owner} $map; chmod {mode} $map"
    functions = record_jit(perfk, workload, prepare).selves()
    assert ("generated inner" in functions, "[jit]" in functions) == (named, not named)


def test_no_output_is_written_through_a_users_link(perfk, scene):
    recording = perfk.record(scene.program, options=["-e", "cpu,io", "--trace"])
    link = scene.link_to_planted("out")
    before = scene.planted.read_bytes()
    for words in (
        ["record", "--force", "-o", link, "--", "true"],
        ["merge", "--force", "-o", link, recording],
        ["export", recording, "--to", "folded", "-o", link],
        ["export", recording, "--to", "tau", "-o", f"{link}/"],
        ["view", recording, "-o", link],
    ):
        ran = perfk.run(*words, status=None)
        assert scene.planted.read_bytes() == before, ran.stderr
        assert "symbolic link" in ran.stderr or not link.is_symlink()


class OwnedRecording:
    """A recording with --owner of a command that waits for the end of its input."""

    def __init__(self, perfk, scene):
        options = ["--owner", f"{UNPRIVILEGED_ID}:{UNPRIVILEGED_ID}"]
        command = ["sh", "-c", '"$0"; echo ready; read -r _; echo unharmed', scene.program]
        self.file = perfk.start_record(*command, options=options, output=scene.home / "job.perfk")
        self.process = self.file.process
        self.process.wait_for_output("ready")
        (self.mapper,) = [
            pid
            for pid in self.process.members()
            if f" {self.file.path.stat().st_ino} " in Path(f"/proc/{pid}/maps").read_text()
        ]


def test_root_does_not_map_a_file_that_its_owner_can_write(perfk, scene):
    owned = OwnedRecording(perfk, scene)
    status = Path(f"/proc/{owned.mapper}/status").read_text()
    assert "\t".join(["Uid:", *[str(UNPRIVILEGED_ID)] * 4]) in status
    assert "CapPrm:\t0000000000000000" in status
    owned.process.close_input()
    owned.process.wait(0)
    assert owned.file.selves()["main"] > 0
    assert "interrupted" not in owned.file.losses()


def test_the_job_outlives_the_process_that_writes_for_its_owner(perfk, scene):
    owned = OwnedRecording(perfk, scene)
    os.kill(owned.mapper, signal.SIGKILL)
    owned.process.close_input()
    ran = owned.process.wait(None)
    assert ran.stdout.endswith("unharmed\n")
    assert "the process that writes it for its owner was killed" in ran.stderr
    assert "interrupted" in owned.file.losses()
