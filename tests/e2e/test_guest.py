"""Older kernels' verifiers accept the programs, and what is unsafe on a shared host works."""

import shlex

import pytest

from support import steady
from support.guest import in_guest
from support.machine import AS_UNPRIVILEGED
from support.truth import DECOY, SPLIT, assert_only_path, paths_to

SPLITS = {"split": ["split.c"], "decoy": ["split.c", *DECOY]}
SHAPES = {"stack_shapes": ["stack_shapes.c", "-DSECONDS=0.5"]}

# One recording serves all the shapes: loading the programs is what takes time in an emulator.
# There the agent also starts slowly, and the kernel has no rules to walk by until it has settled.
after_shapes = in_guest(
    """
    perfk record -- bash -ec '
        split 0.1
        settle $PPID
        split 2
        stack_shapes recursion 1000
        too_deep recursion 5000
        stack_shapes in_handler alternate'
    """,
    split=["split.c"],
    too_deep=[*SHAPES["stack_shapes"], "-Ddescend=plunge"],
    **SHAPES,
)


def assert_shares(stacks):
    """An emulator keeps no time, so only proportions count, and those loosely."""
    samples = {path: assert_only_path(stacks, *path) for path in SPLIT}
    shares = {path: count / sum(samples.values()) for path, count in samples.items()}
    assert shares == pytest.approx(SPLIT, abs=0.1)


@after_shapes
def test_planted_split_is_walked_in_the_kernel(guest):
    recording = guest.recording()
    assert_shares(recording.folded())
    facts = recording.facts()
    assert int(facts["stacks_walked_in_kernel"]) > int(facts["stacks_finished_by_agent"])


@after_shapes
def test_recursion_1000_deep_is_whole(guest):
    stacks = guest.recording().folded().through("descend")
    assert_only_path(stacks, "main", "recursion", *["descend"] * 1000, "leaf")


@after_shapes
def test_recursion_5000_deep_is_marked_truncated(guest):
    paths = paths_to(guest.recording().folded().through("plunge"), "leaf")
    assert paths
    assert paths.truncated() == paths


@after_shapes
def test_a_signal_handler_on_an_alternate_stack(guest):
    stacks = guest.recording().folded().where(lambda path: not {"descend", "plunge"} & set(path))
    assert_only_path(stacks, "main", "in_handler", "interrupted", None, "handler", "leaf")


@in_guest(
    """
    mkfifo gate
    decoy 0.5 wait <>gate &
    earlier=$!
    attach -a
    echo >gate
    wait $earlier
    split 2
    kill -TERM $recorder
    wait $recorder
    """,
    **SPLITS,
)
def test_the_whole_node(guest):
    stacks = guest.recording().folded()
    assert_shares(stacks)
    assert_only_path(stacks, "main", "solve", "decoy")
    assert not stacks.through("do_idle"), "an idle CPU uses no CPU time"


@in_guest(
    """
    job=/sys/fs/cgroup/job
    mkdir -p $job/step
    sleep 600 &
    keeper=$!
    echo $keeper >$job/cgroup.procs
    attach -G $job
    decoy 0.5
    (echo 0 >$job/step/cgroup.procs; exec split 2)
    kill $keeper
    wait $recorder
    """,
    **SPLITS,
)
def test_a_cgroup(guest):
    stacks = guest.recording().folded()
    assert_shares(stacks)
    assert not stacks.through("decoy")


@in_guest(
    f"""
    echo 2 >/proc/sys/kernel/perf_event_paranoid
    {" ".join(AS_UNPRIVILEGED)} perfk record -- stack_shapes recursion 900
    """,
    **SHAPES,
)
def test_the_default_stack_dump_holds_900_small_frames(guest):
    stacks = guest.recording().folded()
    assert_only_path(stacks, "main", "recursion", *["descend"] * 900, "leaf")


ROUNDS = 50


def steady_under(name, prefix=()):
    command = shlex.join([*prefix, "perfk", "record", *steady.SETUPS[name].options])
    script = f"""
    echo 2 >/proc/sys/kernel/perf_event_paranoid
    TMPDIR=$PWD {command} -- steady {ROUNDS} </dev/null || test $? = {steady.STATUS}
    """
    return pytest.param(name, marks=in_guest(script, steady=[steady.SOURCE]))


@pytest.mark.stress
@pytest.mark.parametrize(
    "name",
    [
        *(steady_under(name) for name in ("trace", "flow")),
        # Not fpe=trap: QEMU raises no SSE traps.
        steady_under("mem-trace", AS_UNPRIVILEGED),
    ],
)
def test_what_no_experiments_own_tests_run_there(guest, name):
    assert "running\nready\ndone\nfinished\n" in guest.output()
    steady.assert_rounds(guest.recording(), name, ROUNDS)
