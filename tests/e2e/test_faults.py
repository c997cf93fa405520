"""A killed perfk, a full disk, bad files and bad targets: clear words, no crash, nothing wrong."""

import errno
import os
import random
import re
import shutil
import signal
import struct
import time
from pathlib import Path

import pytest

from support.machine import IN_MOUNT_NAMESPACE, needs, wait_until
from support.perfk import TRUNCATED
from support.truth import SPLIT, about, both_samplers, cpu_seconds_of, paths_to, start_waiting

pytestmark = [needs("bpf"), pytest.mark.sanitized]

AT_RISK = 2  # The seconds that a fault may cost.


def work_that_must_survive(recording):
    """Lets endless.c run for a while. Returns CPU time that it used over AT_RISK seconds ago."""
    recording.process.wait_for_output("running")
    pid = int(recording.process.stdout.split()[0])
    recording.process.wait_until(lambda: cpu_seconds_of(pid) >= 0.4, "some work")
    seconds = cpu_seconds_of(pid)
    time.sleep(AT_RISK)
    return pid, seconds


@both_samplers
def test_sigkill_leaves_the_target_running_and_a_file_that_opens(perfk, workload, sampler):
    recording = perfk.start_record(workload("endless.c"), options=sampler)
    pid, seconds = work_that_must_survive(recording)
    recording.process.send_signal(signal.SIGKILL)
    recording.process.wait(-signal.SIGKILL)

    at_kill = cpu_seconds_of(pid)
    wait_until(lambda: cpu_seconds_of(pid) > at_kill + 0.05, "the target to go on")
    recording.process.close_input()
    wait_until(lambda: "finished" in recording.process.stdout, "the target to finish")

    assert 0.9 * seconds <= recording.totals()["main"] <= 1.1 * at_kill
    assert recording.folded().through("turn_left", "turn_right")
    assert recording.facts()["state"] == "interrupted"
    assert "incomplete" in recording.text()
    assert list(perfk.directory.iterdir()) == [recording.path]


@pytest.fixture
def small_disk(perfk, tmp_path):
    """The words that enter a namespace with 4 MB at tmp_path/disk, and that disk from outside."""
    disk = tmp_path / "disk"
    disk.mkdir()
    script = 'mount -t tmpfs -o size=4m none "$0"; echo ready; exec cat'
    holder = start_waiting(perfk, *IN_MOUNT_NAMESPACE, "sh", "-ec", script, disk)
    return ["nsenter", "--target", holder.pid, "--mount"], Path(f"/proc/{holder.pid}/root{disk}")


def fill(disk):
    with pytest.raises(OSError, match=rf"Errno {errno.ENOSPC}\b"):
        (disk / "filler").write_bytes(bytes(8 << 20))


@needs("namespaces", "nsenter")
def test_a_full_disk_stops_the_recording_and_keeps_what_was_written(perfk, workload, small_disk):
    inside, disk = small_disk
    recording = perfk.start_record(workload("endless.c"), output="disk/full.perfk", prefix=inside)
    pid, seconds = work_that_must_survive(recording)
    fill(disk)
    recording.process.wait_until(
        lambda: re.search("No space left|is full", recording.process.stderr), "word of the disk"
    )
    at_stop = cpu_seconds_of(pid)
    recording.process.wait_until(lambda: cpu_seconds_of(pid) > at_stop + 0.05, "more work")
    recording.process.close_input()
    assert "finished" in recording.process.wait().stdout

    assert {path.name for path in disk.iterdir()} == {"filler", "full.perfk"}
    kept = perfk.open(shutil.copy(disk / "full.perfk", perfk.directory))
    assert 0.9 * seconds <= kept.totals()["main"] <= 1.1 * at_stop


@pytest.mark.parametrize(
    "free_pages",
    [[0, 12], pytest.param(range(1, 40), marks=pytest.mark.stress)],
    ids=["twice", "each page"],
)
@needs("namespaces", "nsenter")
def test_a_disk_that_fills_while_the_file_is_closed(perfk, workload, small_disk, free_pages):
    inside, disk = small_disk
    job = ["sh", "-c", '"$0" 0.1; echo ready; read -r _; exit 7', workload("split.c")]
    states = set()
    for pages in free_pages:
        recording = perfk.start_record(
            *job, options=["--no-bpf"], output="disk/full.perfk", prefix=inside
        )
        recording.process.wait_for_output("ready")
        fill(disk)
        os.truncate(disk / "filler", (disk / "filler").stat().st_size - 4096 * pages)
        recording.process.close_input()
        stderr = recording.process.wait(7).stderr
        assert {path.name for path in disk.iterdir()} == {"filler", "full.perfk"}
        kept = perfk.open(shutil.move(disk / "full.perfk", perfk.directory / "kept.perfk"))
        (disk / "filler").unlink()
        states.add(state := kept.facts()["state"])
        assert (state == "interrupted") == ("the disk is full" in stderr)
        assert state == "interrupted" or kept.totals()["main"] == about(0.1)
    assert states == {"interrupted", "finished"}


@needs("namespaces", "nsenter")
def test_a_disk_that_is_full_from_the_start(perfk, small_disk):
    inside, disk = small_disk
    fill(disk)
    process = perfk.record("echo", "ran", output="disk/full.perfk", prefix=inside, status=1).process
    assert re.search("No space left|is full", process.stderr)
    assert process.stdout == ""
    assert [path.name for path in disk.iterdir()] == ["filler"]


@pytest.fixture(scope="module")
def intact(module_perfk, workload):
    return module_perfk.record(workload("split.c"), 0.3)


def assert_refused(process, name, cause):
    assert process.returncode == 1, process
    assert name in process.stderr
    assert re.search(cause, process.stderr.replace(name, "")), process
    assert process.stdout == ""


@pytest.mark.parametrize("command", [["report"], ["export", "--to", "folded"]], ids=" ".join)
def test_a_cut_file_is_refused(perfk, intact, command):
    content = intact.path.read_bytes()
    for length in {100, 4096, 8192, len(content) // 2, len(content) - 4096, len(content) - 1}:
        (perfk.directory / "bad.perfk").write_bytes(content[:length])
        process = perfk.run(*command, "bad.perfk", status=None)
        assert_refused(process, "bad.perfk", "cut|truncated|damaged")


def test_a_damaged_file_is_refused_or_the_damage_is_harmless(perfk, intact):
    commands = [["export", "--to", "folded"], ["report", "--time", "0:999", "--format", "csv"]]
    expected = [perfk.run(*command, intact.path).stdout for command in commands]
    content = intact.path.read_bytes()
    generator = random.Random(1)
    in_use = [offset for offset, byte in enumerate(content) if byte]
    page_headers = [page + field for page in range(0, len(content), 4096) for field in (10, 12, 16)]
    refusals = 0
    for offset in generator.sample(in_use, 20) + generator.choices(page_headers, k=10):
        damaged = bytearray(content)
        damaged[offset] ^= generator.randrange(1, 256)
        (perfk.directory / "bad.perfk").write_bytes(damaged)
        for command, output in zip(commands, expected, strict=True):
            process = perfk.run(*command, "bad.perfk", status=None)
            if process.returncode == 0:
                assert process.stdout == output, f"byte {offset} changed the report"
            else:
                assert_refused(process, "bad.perfk", "damaged|cut|not a perfk|newer")
                refusals += 1
    assert refusals > 0


@pytest.mark.parametrize(
    "content",
    [b"", b"function,self\n" * 2000, b"PERFILE2" + bytes(20000), random.Random(1).randbytes(65536)],
    ids=["empty", "text", "perf.data", "random"],
)
def test_a_foreign_file_is_refused_and_left_alone(perfk, content):
    file = perfk.directory / "other.bin"
    file.write_bytes(content)
    assert_refused(perfk.run("report", file.name, status=None), file.name, "not a perfk|empty")
    assert file.read_bytes() == content
    assert list(perfk.directory.iterdir()) == [file]


def test_what_is_no_file_is_refused(perfk):
    (perfk.directory / "folder").mkdir()
    os.mkfifo(perfk.directory / "queue")
    for name, cause in [
        ("absent", "No such file|does not exist"),
        ("folder", "directory|not a"),
        ("queue", "pipe"),
    ]:
        assert_refused(perfk.run("report", name, status=None), name, cause)


def test_a_missing_process(perfk):
    pid = Path("/proc/sys/kernel/pid_max").read_text().strip()  # Ids stay below it.
    process = perfk.record(options=["-p", pid], status=None).process
    assert_refused(process, pid, "(?i)no (such )?process|does not exist")
    assert not list(perfk.directory.iterdir())


def test_a_missing_command(perfk):
    process = perfk.record("no-such-command", status=127).process
    assert re.search("no-such-command.*(not found|No such file)", process.stderr)
    assert not list(perfk.directory.iterdir())


def section_ranges(image):
    """Where each section of a 64-bit ELF file lies, and where their headers do."""
    (table,) = struct.unpack_from("<Q", image, 0x28)
    size, count, names_index = struct.unpack_from("<3H", image, 0x3A)
    headers = [struct.unpack_from("<I20xQQ", image, table + size * row) for row in range(count)]
    names = image[headers[names_index][1] :]
    ranges = {"section headers": (table, size * count), "e_shoff": (0x28, 8), "e_shnum": (0x3C, 4)}
    for name, offset, length in headers:
        ranges[names[name:].partition(b"\0")[0].decode()] = (offset, length)
    return ranges


def spoiled(program, part, directory):
    """A copy with random bytes in a part that the loader never reads."""
    image = bytearray(program.read_bytes())
    offset, length = section_ranges(image)[part]
    image[offset : offset + length] = random.Random(1).randbytes(length)
    copy = Path(shutil.copy(program, directory / "spoiled-app"))
    copy.write_bytes(image)
    return copy


@pytest.mark.parametrize(
    "part", ["e_shoff", "e_shnum", "section headers", ".symtab", ".debug_info", ".debug_line"]
)
def test_a_target_with_malformed_tables_keeps_its_time(perfk, workload, part):
    recording = perfk.record(spoiled(workload("split.c"), part, perfk.directory), 0.3)
    assert recording.sums("object", "self", "functions")["spoiled-app"] == about(0.3)
    # Named or not, each function keeps one row, and its callers.
    hottest, seconds = recording.selves().most_common(1)[0]
    assert seconds == about(0.21)
    assert hottest == "seventy" or hottest.startswith("spoiled-app+0x")
    assert {len(path) for path in paths_to(recording.folded(), hottest)} == {6}
    assert "spoiled-app" in recording.complaints()


@pytest.mark.parametrize("part", [".eh_frame", ".eh_frame_hdr"])
def test_a_target_with_malformed_unwind_rules_gets_no_wrong_stack(perfk, workload, part):
    recording = perfk.record(spoiled(workload("split.c"), part, perfk.directory), 0.3)
    stacks = recording.folded()
    assert recording.totals()["seventy"] == about(0.21)
    for expected in SPLIT:
        for path in paths_to(stacks, expected[-1]):
            assert path[0] == TRUNCATED or path[-len(expected) :] == expected
    assert recording.losses()["truncated_stacks"] == stacks.truncated().total()
    if stacks.through("seventy").truncated():
        assert "spoiled-app" in recording.complaints()
