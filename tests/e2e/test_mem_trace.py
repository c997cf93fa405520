"""-e mem=trace against planted counts, against cachegrind, and as the command sees it."""

import os
import re
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support.machine import needs, wait_until

pytestmark = needs("valgrind")

TRACE = ["-e", "mem=trace"]


def accesses(recording, **wanted):
    """The reads and writes of the structures whose columns have these values."""
    rows = [row for row in recording.rows("data") if wanted.items() <= row.items()]
    assert rows, f"no structure has {wanted}"
    return sum(row["reads"] for row in rows), sum(row["writes"] for row in rows)


@pytest.fixture(scope="module")
def planted(module_perfk, workload):
    return module_perfk.record(workload("mem_trace.c"), options=TRACE, status=3)


@pytest.mark.parametrize(
    ("wanted", "counts"),
    [
        ({"kind": "global", "variable": "table"}, (21001, 41002)),
        ({"kind": "global", "variable": "modified"}, (200, 200)),
        ({"kind": "global", "variable": "particles"}, (200, 100)),
        ({"kind": "global", "variable": "in_child"}, (81, 82)),
        ({"kind": "heap", "function": "first_block"}, (2001, 2002)),
        ({"kind": "heap", "function": "second_block"}, (3001, 3002)),
        ({"kind": "heap", "function": "aligned_block"}, (4001, 4002)),
        ({"kind": "heap", "function": "fork_and_exec"}, (71, 72)),
        ({"kind": "stack", "variable": "scratch"}, (5001, 5002)),
        ({"kind": "stack", "variable": "other_scratch"}, (6001, 6002)),
        ({"kind": "stack", "variable": "shared", "function": "share_frame"}, (1400, 1600)),
    ],
    ids=str,
)
def test_planted_counts_are_exact(planted, wanted, counts):
    assert accesses(planted, **wanted) == counts


def test_an_address_was_reused_and_nothing_was_lost(planted):
    assert planted.process.stdout == "reused 1\n"
    assert not +planted.losses()


def test_accesses_have_their_call_paths(planted):
    writes = planted.folded("-m", "mem_writes")
    assert writes.through("main", "first_frame", "touch").total() == 5002
    assert writes.through("worker", "touch").total() == 2 * 20800
    assert writes.through("main", "fork_and_exec", "touch").total() == 72
    assert writes.through("leave_calls_early").through("handler").total() == 1
    after_jump = writes.through("jump_out")
    assert after_jump
    assert not after_jump.through("fork_and_exec")


def test_each_thread_has_its_own_counts(planted):
    writes = Counter(row["total"] for row in planted.rows("threads", "-m", "mem_writes"))
    assert writes.total() == 4
    assert sum(count for total, count in writes.items() if 20800 < total < 21800) == 2


def test_fortran_arrays(perfk, workload):
    recording = perfk.record(workload("mem_trace.f90", "-O0"), options=TRACE)
    assert recording.process.stdout == "8000\n"
    assert accesses(recording, variable="mesh::nodes", line=4) == (1000, 3000)
    assert accesses(recording, kind="heap", line=14) == (1000, 5000)


def test_bad_alloc_is_caught_without_root(unprivileged, workload):
    recording = unprivileged.record(workload("mem_trace.cpp"), options=TRACE)
    assert recording.process.stdout == "caught\n"
    assert accesses(recording, kind="heap", function="fill_array") == (0, 123)


def test_misses_agree_with_cachegrind(perfk, workload):
    program = workload("mem_walks.c")
    geometry = ["--I1=32768,8,64", "--D1=32768,8,64", "--LL=1048576,16,64"]
    tool = ["valgrind", "--tool=cachegrind", "--cache-sim=yes", "--cachegrind-out-file=/dev/null"]
    peer = subprocess.run([*tool, *geometry, program], capture_output=True, text=True, check=True)
    recording = perfk.record(program, options=[*TRACE, "--cache", "own=32K:64:8+1M:64:16"])
    for level, label in (("l1", "D1"), ("l2", "LLd")):
        expected = int(re.search(rf"{label} +misses: +([\d,]+)", peer.stderr)[1].replace(",", ""))
        misses = recording.selves("-m", f"own_{level}_misses").total()
        assert misses == pytest.approx(expected, rel=0.01)


def test_a_missing_instruction_is_named(perfk, workload):
    program = workload("mem_trace.c")
    recording = perfk.record(program, "avx512", options=TRACE, status=-signal.SIGILL)
    assert "Valgrind lacks an AVX-512 instruction" in recording.process.stderr
    assert recording.losses()["unknown_instructions"] == 1


def test_the_command_outlives_a_killed_perfk(perfk, tmp_path):
    script = "echo >started; read -r _; /bin/echo survived >done"
    environment = {"TMPDIR": tmp_path}
    recording = perfk.start_record("sh", "-c", script, options=TRACE, env=environment)
    wait_until((perfk.directory / "started").exists, "the command's start")
    recording.process.send_signal(signal.SIGKILL)
    recording.process.close_input()
    done = perfk.directory / "done"
    wait_until(lambda: done.exists() and done.read_text() == "survived\n", "the command's end")
    wait_until(lambda: not list(tmp_path.glob("perfk-*")), "the tool's removal")


def test_a_process_that_outlives_the_command_can_still_exec(perfk, tmp_path):
    os.mkfifo(tmp_path / "gate")
    script = "(read -r _ <gate; exec /bin/echo survived) &"
    process = perfk.record("sh", "-c", script, options=TRACE, env={"TMPDIR": tmp_path}).process
    (tmp_path / "gate").write_text("\n")
    wait_until(lambda: process.stdout == "survived\n", "its output")
    wait_until(lambda: not list(tmp_path.glob("perfk-*")), "the tool's removal")


def test_a_build_without_valgrind_takes_it_up_later(tmp_path):
    blind = tmp_path / "pkg-config"
    blind.write_text('#!/bin/sh\ncase "$*" in *valgrind*) exit 1;; esac\nexec pkg-config "$@"\n')
    blind.chmod(0o755)
    tool = tmp_path / "valgrind" / "tool"
    make = ["env", "MAKEFLAGS=", "make", "-C", Path(__file__).parents[2], f"BUILD={tmp_path}", tool]
    subprocess.run([*make, f"PKG_CONFIG={blind}"], check=True)
    assert tool.read_bytes() == b""
    assert f"-o {tool} " in subprocess.check_output([*make, "--dry-run"], text=True)


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ([*TRACE, "-p", "1"], 2, "Valgrind cannot attach"),
        (["--cache", "host", "true"], 2, "add -e mem=trace"),
        ([*TRACE, "/bin/true"], 1, "install the valgrind package"),
    ],
)
def test_refusals_name_the_cause(perfk, tmp_path, arguments, status, cause):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    environment = {"PATH": "/nonexistent", "TMPDIR": str(scratch)}
    assert cause in perfk.run("record", *arguments, status=status, env=environment).stderr
    assert not list(scratch.iterdir())


def test_a_huge_start_up_does_not_crowd_out_the_hot_phase(perfk, workload):
    recording = perfk.record(workload("mem_trace_startup.c", "-O0", "-g0"), options=TRACE)
    assert accesses(recording, variable="settings") == (4**9, (4**9 - 1) // 3)
    for phase, count in (("move", 70001), ("push", 30002)):
        name = f"grow via {phase}"
        assert accesses(recording, variable=name, function="checked_malloc") == (0, count)
        writes = recording.folded("-m", "mem_writes", "--variable", name)
        assert writes.through("touch").total() == count
        assert count - 128 <= writes.through("main", phase, "touch").total() <= count
    cut = sum(
        recording.folded("-m", metric).through("[truncated]").total()
        for metric in ("mem_reads", "mem_writes")
    )
    # An access that modifies memory is both a read and a write.
    assert 4**9 < recording.losses()["truncated_accesses"] == pytest.approx(cut, rel=0.01)
