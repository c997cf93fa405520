"""The cpu experiment puts the right amount of time on the right function, thread and rank."""

import bisect
import time

import pytest

from support.machine import mpirun, needs
from support.perfk import HOST_RATE
from support.truth import (
    SPLIT,
    about,
    assert_mostly_whole,
    assert_only_path,
    assert_planted,
    assert_seconds,
    assert_split,
    both_samplers,
)

pytestmark = needs("bpf")


def seconds_by(recording, column, function):
    """One function's time, with its callees, for each value of `--by`."""
    rows = recording.rows("functions", "--by", column)
    return {row[column]: row["total"] for row in rows if row["function"] == function}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_planted_split(perfk, workload, compiler, level):
    recording = perfk.record(workload("split.c", level, compiler=compiler), 0.6)
    assert_split(recording, 0.6)
    selves = recording.selves()
    assert [name for name, _ in selves.most_common(3)] == ["seventy", "twenty", "ten"]
    assert selves["solve"] + selves["main"] < 0.005


@pytest.mark.sanitized
def test_total_is_the_cpu_time_used_and_nothing_is_lost(perfk, workload):
    recording = perfk.record(workload("split.c"), 0.6)
    used = float(recording.process.stdout.split()[1])
    assert recording.selves().total() == pytest.approx(used, rel=0.08)
    samples = recording.selves("-m", "samples").total()
    assert samples == recording.folded().total()
    assert samples / HOST_RATE == pytest.approx(used, rel=0.08)
    losses = recording.losses()
    assert losses["lost_samples"] == 0
    assert losses["truncated_stacks"] == recording.folded().truncated().total() <= 1


@pytest.mark.parametrize(("rate", "hertz"), [(None, 199), (499, 499)])
def test_rate_changes_the_samples_but_not_the_seconds(perfk, workload, rate, hertz):
    recording = perfk.record(workload("split.c"), 1, rate=rate, options=["-e", "cpu=cpu-clock"])
    assert recording.totals("-m", "samples")["main"] == pytest.approx(hertz, rel=0.2)
    assert recording.totals()["main"] == pytest.approx(1, rel=0.2)


@needs("namespaces", "unshare", "/proc/self/timens_offsets")
@pytest.mark.parametrize("offset", [1000, -10])
def test_samples_keep_their_time_in_a_time_namespace(perfk, workload, offset):
    prefix = ("unshare", "--time", f"--monotonic={offset}", "--fork")
    perfk.run("record", "-o", "shifted", "--", workload("split.c"), 0.3, prefix=prefix)
    recording = perfk.open("shifted")
    total = recording.selves().total()
    assert total > 0.1
    assert recording.selves("--time", "0.000001:8").total() == pytest.approx(total)


def test_a_sleeping_target_has_no_time_beside_a_busy_stranger(perfk, workload):
    perfk.spawn(workload("endless.c")).wait_for_output("running")
    recording = perfk.record("sleep", 0.4)
    assert recording.selves().total() < 0.02


@both_samplers
def test_no_stacks_takes_the_program_counter_alone(perfk, workload, sampler):
    recording = perfk.record(workload("split.c"), 0.5, options=["--no-stacks", *sampler])
    assert_seconds(recording, {path[-1]: 0.5 * share for path, share in SPLIT.items()})
    stacks = recording.folded()
    assert not stacks.through("solve", "seventy")
    assert not stacks.through("main", "ten")


@both_samplers
def test_samples_keep_their_time(perfk, workload, sampler):
    start = time.monotonic()
    recording = perfk.record(workload("phases.c"), options=sampler)
    instants = [step / 100 for step in range(1, int(100 * (time.monotonic() - start)))]

    def when_it_had(samples, function):
        def samples_until(instant):
            return recording.totals("-m", "samples", "--time", f"0:{instant}")[function]

        return instants[bisect.bisect_left(instants, samples, key=samples_until)]

    first_end = when_it_had(recording.totals("-m", "samples")["first_phase"], "first_phase")
    second_start = when_it_had(1, "second_phase")
    pause = float(recording.process.stdout)
    # Waiting for a CPU can only widen the gap between two samples.
    assert pause - 0.02 <= second_start - first_end <= pause + 0.25

    middle = (first_end + second_start) / 2
    before, after = (recording.totals("--time", span) for span in (f"0:{middle}", f"{middle}:999"))
    assert (before["first_phase"], before["second_phase"]) == (about(0.2), 0)
    assert (after["first_phase"], after["second_phase"]) == (0, about(0.3))


@both_samplers
def test_each_thread_has_its_own_time(perfk, workload, sampler):
    recording = perfk.record(workload("family.c"), "threads", options=sampler)
    stacks = recording.folded()
    assert_planted(stacks, 0.1, "small_thread")
    assert_planted(stacks, 0.3, "large_thread")
    (small,) = seconds_by(recording, "thread", "small_thread")
    (large,) = seconds_by(recording, "thread", "large_thread")
    assert small != large
    threads = recording.text("-v", "threads")
    assert "small_thread" in threads
    assert "large_thread" in threads


@both_samplers
def test_forked_descendants_are_followed(perfk, workload, sampler):
    recording = perfk.record(workload("family.c"), "forks", options=sampler)
    stacks = recording.folded()
    assert_planted(stacks, 0.2, "main", "forks", "child")
    assert_planted(stacks, 0.1, "main", "forks", "grandchild")
    (child,) = seconds_by(recording, "process", "child")
    (grandchild,) = seconds_by(recording, "process", "grandchild")
    assert child != grandchild


def test_a_descendant_that_lost_its_parent_and_session_is_followed(perfk, workload):
    script = 'setsid --fork "$0" 0.4 | cat'
    assert_split(perfk.record("sh", "-c", script, workload("split.c")), 0.4)


@pytest.mark.sanitized
def test_processes_that_live_20_ms(perfk, workload):
    script = 'for run in $(seq 30); do "$0" 0.02; done'
    recording = perfk.record("sh", "-c", script, workload("split.c"))
    assert len(seconds_by(recording, "process", "seventy")) == 30
    stacks = recording.folded()
    for path in SPLIT:
        assert_only_path(stacks, *path)
    assert recording.totals()["seventy"] == about(30 * 0.014)
    assert_mostly_whole(stacks)


@both_samplers
def test_exec_from_a_thread(perfk, workload, sampler):
    command = [workload("family.c"), "exec-from-thread", workload("split.c"), 0.4]
    recording = perfk.record(*command, options=sampler)
    assert_planted(recording.folded(), 0.1, "replace_process", "small_thread")
    assert_split(recording, 0.4)


@both_samplers
def test_a_main_thread_that_exits_first(perfk, workload, sampler):
    recording = perfk.record(workload("family.c"), "main-exits-first", options=sampler)
    assert_planted(recording.folded(), 0.3, "outlive_main", "large_thread")


@pytest.mark.parametrize("library", ["openmpi", "mpich"])
def test_ranks_come_from_the_launcher(perfk, workload, library):
    program = workload("rank_work.c", compiler=f"mpicc.{library}")
    recording = perfk.record(*mpirun(library, 3), program)
    seconds = {int(rank): value for rank, value in seconds_by(recording, "rank", "work").items()}
    assert seconds == {0: about(0.1), 1: about(0.2), 2: about(0.3)}
    assert_only_path(recording.folded(), "main", "work")
    assert_seconds(recording, {"work": 0.4}, "--rank", "0,2")


def test_ranks_come_from_each_launchers_variables(perfk, workload):
    variables = {
        0: "OMPI_COMM_WORLD_RANK=0",
        1: "PMI_RANK=1",
        2: "PMIX_RANK=2",
        3: "PALS_RANKID=3",
        4: "FLUX_TASK_RANK=4",
        5: "SLURM_PROCID=5",
        # Under mpirun in an allocation, Slurm's number is that of the node's daemon.
        1000: "SLURM_PROCID=7 OMPI_COMM_WORLD_RANK=1000",
    }
    script = "; ".join(f'{settings} "$0" 0.1' for settings in variables.values())
    recording = perfk.record("sh", "-c", script, workload("split.c"))
    seconds = {int(rank): value for rank, value in seconds_by(recording, "rank", "seventy").items()}
    assert seconds == {rank: about(0.07) for rank in variables}


def test_only_launcher_variables_are_kept(perfk, workload):
    secret = "do-not-store-4f9c2e"
    names = ["API_TOKEN", "SLURM_JWT", "OMPI_MCA_orte_precondition_transports", "PMI_SECRET"]
    environment = {"SLURM_JOB_ID": "8675309", "SLURM_PROCID": "0"} | dict.fromkeys(names, secret)
    recording = perfk.record(workload("split.c"), 0.2, env=environment)
    reports = recording.text() + recording.process.stderr
    reports += "".join(str(recording.rows(view)) for view in ("info", "threads"))
    assert "8675309" in reports
    assert secret not in reports
    assert secret.encode() not in recording.path.read_bytes()
    assert recording.path.stat().st_mode & 0o777 == 0o600
