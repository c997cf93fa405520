"""perfk as a launcher's rank, around a launcher, and from Slurm's prolog."""

import contextlib
import ctypes
import os
import re
import shlex
import shutil
import struct
from pathlib import Path

import pytest

from support import REPOSITORY
from support.machine import AS_UNPRIVILEGED, UNPRIVILEGED_ID, mpirun, needs

SENDS = 25


def as_rank(rank, size):
    return ("env", f"PMI_RANK={rank}", f"PMI_SIZE={size}")


def ring_pass(workload, library):
    return workload("ring_pass.c", "-O1", compiler=f"mpicc.{library}")


def sends_in(recording):
    return recording.sums("function", "calls", "mpi")["MPI_Sendrecv"]


def finish(process):
    process.close_input()
    return process.wait(0)


@needs("bpf", "bash")
@pytest.mark.parametrize(
    ("library", "output"), [("openmpi", ()), ("mpich", ("-o", "job %h.%p.perfk"))]
)
def test_each_rank_records_itself(perfk, workload, library, output):
    record = [perfk.binary, "record", "-e", "mpi", "--budget", "off", *output, "--"]
    job = finish(perfk.spawn(*mpirun(library, 2), *record, ring_pass(workload, library)))
    assert sorted(job.stdout.splitlines()) == ["0 of 2", "1 of 2"]
    files = sorted(perfk.directory.iterdir())
    assert [file.suffix for file in files] == [".perfk"] * 2
    for recording in map(perfk.open, files):
        assert recording.losses()["missing_ranks"] == 1
        assert sends_in(recording) == SENDS

    (note,) = [line for line in job.stderr.splitlines() if "perfk" in line]
    arguments = note.partition("Join them: perfk")[2]
    finish(perfk.spawn("bash", "-c", shlex.quote(str(perfk.binary)) + arguments))
    merged = perfk.open("merged.perfk")
    assert "missing_ranks" not in merged.losses()
    assert sends_in(merged) == 2 * SENDS
    assert merged.totals()["work"] == pytest.approx(0.4, rel=0.3)


@contextlib.contextmanager
def counting_program_runs():
    """The kernel counts for as long as the descriptor of BPF_ENABLE_STATS is open."""
    sys_bpf, enable_stats = 321, 32
    descriptor = ctypes.CDLL(None).syscall(sys_bpf, enable_stats, struct.pack("I", 0), 4)
    assert descriptor >= 0
    try:
        yield
    finally:
        os.close(descriptor)


def sampler_runs(pid):
    perf_event_program = "prog_type:\t7\n"
    infos = [path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir()]
    return sum(
        int(re.search(r"run_cnt:\t(\d+)", info)[1]) for info in infos if perf_event_program in info
    )


@needs("bpf")
@pytest.mark.parametrize("ranks", [1, 4])
def test_a_rank_is_interrupted_for_its_own_time_alone(perfk, ranks):
    seconds, rate = 0.3, 199
    script = (
        f"import os, sys, time\nwhile time.process_time() < {seconds}: pass\n"
        "open(os.environ['PMI_RANK'], 'w').close()\nsys.stdin.read()"
    )
    command = ["/usr/bin/python3", "-Sc", script]
    options = {"rate": rate, "options": ["-e", "cpu=cpu-clock"]}
    with counting_program_runs():
        recordings = [
            perfk.start_record(*command, prefix=as_rank(rank, 4), **options)
            for rank in range(ranks)
        ]
        for rank, recording in enumerate(recordings):
            recording.process.wait_until((perfk.directory / str(rank)).exists, "its work ended")
        runs = [sampler_runs(recording.wait_until_attached()) for recording in recordings]
    assert runs == pytest.approx([seconds * rate] * ranks, rel=0.35)


@needs("bpf")
def test_a_rank_reports_the_time_that_it_could_not_sample(perfk):
    script = "for i in $(seq 100); do /bin/true; done"
    recording = perfk.record("sh", "-c", script, prefix=as_rank(1, 2), rate=19)
    used = float(recording.facts()["target_cpu_seconds"])
    assert recording.losses()["unsampled_time"] > used / 3
    assert recording.process.stderr == ""


def fake_launcher(perfk, name, ranks):
    """A program of this name, which runs these ranks of 6 here."""
    shutil.copy("/bin/sh", perfk.directory / name)
    lines = [f"PMI_RANK={rank} PMI_SIZE=6 sleep 0.5 &" for rank in ranks]
    (perfk.directory / "ranks").write_text("\n".join([*lines, "wait"]))
    return f"./{name}"


@needs("bpf")
@pytest.mark.parametrize(
    ("ranks", "complaint"),
    [
        ([0, 1, 3], "3 of 6 ranks are missing (2,4-5)"),
        ([], "the launcher started no rank on this node"),
        (range(6), None),
    ],
)
def test_ranks_on_other_nodes_are_missed(perfk, ranks, complaint):
    launcher = fake_launcher(perfk, "srun", ranks)
    recording = perfk.record(launcher, "-o", "errexit", "-u", "ranks", "-x", rate=99)
    if not complaint:
        assert "missing_ranks" not in recording.losses()
        return
    command = "record -F 99 -o job.%h.%p.perfk -- ranks -x"
    for said in (recording.process.stderr, recording.complaints()):
        words = " ".join(said.replace("'", "").split())
        assert complaint in words
        assert re.search(rf"run: \./srun -o errexit -u \S*perfk {re.escape(command)}", words)


def test_a_program_without_a_launcher_misses_no_rank(perfk, workload):
    recording = perfk.record(
        "env", "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self", ring_pass(workload, "openmpi"), rate=99
    )
    assert recording.process.stdout == "0 of 1\n"
    assert "missing_ranks" not in recording.losses()


class Node:
    """Runs the prolog and the epilog as slurmd would, for a job whose cgroup lies in `cgroup`."""

    def __init__(self, perfk, cgroup, home):
        self._perfk = perfk
        self.cgroup = cgroup / "job_7"
        self.home = home / "100% mine"
        self.output = self.home / "perfk-7"
        self.state = perfk.directory / "state"
        self.home.mkdir()
        os.chown(self.home, UNPRIVILEGED_ID, UNPRIVILEGED_ID)
        self.configure(PERFK=perfk.binary, JOB_CGROUPS=cgroup, STATE_DIRECTORY=self.state)

    def configure(self, **settings):
        with (self._perfk.directory / "settings").open("a") as file:
            file.writelines(f"{name}={shlex.quote(str(to))}\n" for name, to in settings.items())

    def run(self, script, comment=""):
        variables = [
            f"PERFK_SLURM_SETTINGS={self._perfk.directory}/settings",
            *("SLURM_JOB_ID=7", "SLURMD_NODENAME=n1", f"SLURM_JOB_COMMENT={comment}"),
            *(f"SLURM_JOB_{kind}={UNPRIVILEGED_ID}" for kind in ("UID", "GID")),
            f"SLURM_JOB_WORK_DIR={self.home}",
        ]
        ran = finish(self._perfk.spawn("env", "-i", *variables, REPOSITORY / "slurm" / script))
        assert ran.stdout + ran.stderr == ""


@pytest.fixture
def node(perfk, cgroup, public_path):
    node = Node(perfk, cgroup, public_path)
    yield node
    node.run("epilog")


on_a_node = needs("bpf", "cgroups", "setpriv", "findmnt")


@on_a_node
def test_prolog_records_the_job_for_its_owner(perfk, node, workload):
    program = ring_pass(workload, "mpich")
    node.run("prolog", " Perfk: --experiment=cpu,mpi  --budget off\r\n")
    enter = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', node.cgroup]
    finish(perfk.spawn(*enter, *mpirun("mpich", 2), program))
    node.run("epilog")

    file = node.output / "n1.perfk"
    assert list(node.output.iterdir()) == [file]
    assert {path.stat().st_uid for path in (file, node.output)} == {UNPRIVILEGED_ID}
    recording = perfk.open(file)
    assert sends_in(recording) == 2 * SENDS
    assert not {"missing_ranks", "interrupted"} & set(recording.losses())
    assert not node.cgroup.exists()
    assert not any(node.state.iterdir())


@on_a_node
@pytest.mark.parametrize("options", ["-a", "-o x", "-F 9999", "-e fpe", "-e cpu,", "-d $(id)"])
def test_prolog_refuses_options_that_are_not_listed(node, options):
    node.run("prolog", f"perfk:{options}")
    node.run("epilog")
    (log,) = node.output.iterdir()
    assert f"the comment may not hold {options.split()[0]}" in log.read_text()
    assert log.stat().st_uid == UNPRIVILEGED_ID


@on_a_node
def test_prolog_leaves_other_jobs_alone(node):
    node.run("prolog", "perfkit")
    assert not node.state.exists()
    assert not node.output.exists()


@on_a_node
def test_prolog_writes_only_where_the_owner_may(node, public_path):
    closed = public_path / "closed"
    closed.mkdir(mode=0o775)
    node.output.symlink_to(closed)
    node.run("prolog", "perfk")
    assert "Permission denied" in (node.state / "7.n1/log").read_text()
    node.run("epilog")
    assert not any(closed.iterdir())


@on_a_node
def test_epilog_does_not_wait_for_ever(perfk, node):
    stuck = perfk.directory / "stuck"
    stuck.write_text("#!/bin/sh\ntrap '' TERM\nexec sleep 100\n")
    stuck.chmod(0o755)
    node.configure(PERFK=stuck, START_SECONDS=0, STOP_SECONDS=0)
    node.run("prolog", "perfk")
    node.run("epilog")
    assert "killed after 0 s" in (node.output / "n1.log").read_text()


@needs("root")
def test_owner_must_exist_and_is_not_for_sudo(perfk):
    words = ["record", "--owner", "no such user", "--", "true"]
    assert "takes a user of this node" in perfk.run(*words, status=2).stderr
    sudo = ("env", "SUDO_UID=54321", "SUDO_GID=54321")
    assert "for root itself" in perfk.run(*words, prefix=sudo, status=1).stderr


SLURM_JOB = """
mkdir -m 777 /tmp/job && cp -r slurm /tmp/scripts && install -D -t /tmp/bin {perfk} {program}
printf '%s\\n' PERFK=/tmp/bin/perfk START_SECONDS=60 >>/tmp/scripts/settings
tests/guest/slurm /tmp/scripts
export SLURM_CONF=/tmp/slurm/slurm.conf PATH=/tmp/bin:$PATH
cd /tmp/job
{as_owner} sbatch --wait -N2 --comment='perfk:-e mpi --budget off' \\
    --wrap 'srun --mpi=pmi2 -n2 ring_pass'
while [ -n "$(squeue --noheader)" ]; do sleep 1; done
srun --mpi=pmi2 -N2 -n2 perfk record -e mpi --budget off -o 'rank.%h.%p.perfk' -- ring_pass
stat -c '%u %n' perfk-1/*
sinfo --noheader --format 'drained: %n' --states drain
mkdir {results}/ranks && cp rank.* {results}/ranks && cp -r perfk-1 {results}
"""


@pytest.mark.stress
@pytest.mark.timeout(0)
@needs("slurmctld", "slurmd", "sbatch", "munged", "qemu-system-x86_64")
def test_slurm_in_a_guest(perfk, workload, public_path):
    script = SLURM_JOB.format(
        perfk=shutil.copy(perfk.binary, public_path / "perfk"),
        program=shutil.copy(ring_pass(workload, "mpich"), public_path),
        as_owner=shlex.join(AS_UNPRIVILEGED),
        results=public_path,
    )
    words = ["tests/guest/run", "-t", 900, "-s", public_path, f"set -e{script}"]
    guest = perfk.spawn(*words, cwd=REPOSITORY)
    guest.close_input()
    guest.wait(None, 1500)
    assert guest.returncode == 0, guest.stdout + guest.stderr
    for name in ("n1", "n2"):
        assert f"{UNPRIVILEGED_ID} perfk-1/{name}.perfk" in guest.stdout
    assert "drained" not in guest.stdout
    for recording in (perfk.open(public_path / name) for name in ("perfk-1", "ranks")):
        assert sends_in(recording) == 2 * SENDS
        assert "missing_ranks" not in recording.losses()
