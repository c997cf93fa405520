"""Debian's GROMACS, fio, NumPy, HPCC, make and LAMMPS, against what each says of itself."""

import json
import re
from pathlib import Path

import pytest

from support.machine import mpirun, needs
from support.truth import assert_mostly_whole

pytestmark = [pytest.mark.stress, needs("bpf")]

PYTHON = "/usr/bin/python3"
HPCC_INPUT = "/usr/share/doc/hpcc/examples/_hpccinf.txt"
MELT = "/usr/share/lammps/examples/melt/in.melt"
STEPS = 300

WATER = """
#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spce.itp"
[ system ]
water
[ molecules ]
"""
DYNAMICS = f"""
nsteps = {STEPS}
coulombtype = PME
rcoulomb = 0.9
rvdw = 0.9
nstxout = 50
"""

NUMPY_PROGRAM = """
import time, numpy
square = numpy.random.default_rng(1).random((400, 400))
numbers = numpy.random.default_rng(2).random(1 << 20)
input("ready\\n")
multiplying = 0
for _ in range(12):
    began = time.process_time()
    square @ square
    multiplying += time.process_time() - began
    numpy.sort(numbers)
with numpy.errstate(all="ignore"):
    numbers / 0
numpy.save("numbers.npy", numbers)
print(multiplying)
"""
ONE_THREAD = {"OPENBLAS_NUM_THREADS": 1}


def finish(process):
    process.close_input()
    return process.wait(0, 300)


def files_of(recording):
    return {Path(row["path"]).name: row for row in recording.rows("files") if row["path"]}


@pytest.fixture(scope="module")
def water(module_perfk):
    """The input of mdrun."""
    (module_perfk.directory / "topol.top").write_text(WATER)
    (module_perfk.directory / "grompp.mdp").write_text(DYNAMICS)
    for words in ("solvate -cs spc216 -box 3 -o conf.gro -p topol.top", "grompp"):
        finish(module_perfk.spawn("gmx", *words.split()))
    return module_perfk.directory / "topol.tpr"


def gromacs_timer(perfk, name):
    """Its calls, and its share of the steps' time."""
    log = (perfk.directory / "md.log").read_text()
    calls, percent = re.search(rf"(?m)^ {name} +\d+ +\d+ +(\d+) +\S+ +\S+ +(\S+)$", log).groups()
    return int(calls), float(percent) / 100


@needs("gmx")
def test_gromacs_agrees_with_its_timers(perfk, water):
    mdrun = ["gmx", "mdrun", "-s", water, "-ntmpi", 1, "-ntomp", 1, "-pin", "off"]
    recording = perfk.record(*mdrun, options=["-e", "cpu,wait,io"], timeout=300)
    assert_mostly_whole(recording.folded())
    in_steps = recording.totals("--function", "do_md", "-m", "time")
    share = in_steps["gmx_pme_do"] / in_steps["gmx::LegacySimulator::do_md"]
    assert share == pytest.approx(gromacs_timer(perfk, "PME mesh")[1], abs=0.04)
    trajectory = (perfk.directory / "traj.trr").stat().st_size
    assert files_of(recording)["traj.trr"]["write_bytes"] == trajectory


@needs("gmx", "gmx_mpi")
def test_gromacs_on_ranks_and_threads(perfk, water):
    launcher = [*mpirun("openmpi", 2), "--mca", "mpi_yield_when_idle", 1]
    mdrun = ["gmx_mpi", "mdrun", "-s", water, "-ntomp", 2, "-nsteps", 40, "-pin", "off"]
    recording = perfk.record(
        *launcher,
        *mdrun,
        options=["-e", "cpu,mpi,omp", "--trace", "--budget", "off"],
        env={"OMP_WAIT_POLICY": "passive"},
        timeout=300,
    )
    # Each rank transposes the grid on the way to its Fourier transform, and on the way back.
    transposes = recording.sums("caller", "calls", "mpisites", "--function", "MPI_Alltoall")
    assert transposes["fft5d_execute"] == 2 * 2 * gromacs_timer(perfk, "PME mesh")[0]
    assert {row["threads"] for row in recording.rows("omp", "--function", "gmx_pme_do")} >= {4}
    assert "Passed: every rule holds" in perfk.run("check", recording, timeout=300).stdout


@needs("fio")
@pytest.mark.parametrize("engine", ["sync", "psync", "pvsync2"])
def test_fio_agrees_with_its_counts(perfk, engine):
    (perfk.directory / "mixed").write_bytes(bytes(8 << 20))
    common = [f"--ioengine={engine}", "--size=8m", "--output-format=json"]
    mixed = ["--name=mixed", "--filename=mixed", "--rw=randrw", "--bsrange=4k-32k"]
    synced = ["--name=synced", "--filename=synced", "--rw=write", "--bs=64k", "--fsync=16"]
    recording = perfk.record("fio", *common, *mixed, *synced, options=["-e", "io", "--trace"])
    files = files_of(recording)
    jobs = {job["jobname"]: job for job in json.loads(recording.process.stdout)["jobs"]}
    assert list(jobs) == ["mixed", "synced"]
    for name, job in jobs.items():
        for way in ("read", "write"):
            seen = files[name][f"{way}s"], files[name][f"{way}_bytes"]
            assert seen == (job[way]["total_ios"], job[way]["io_bytes"])
    assert files["synced"]["sequential"] == 1
    assert files["mixed"]["sequential"] < 0.2
    syncs = [row for row in recording.rows("events") if row["function"] == "fsync"]
    assert (
        sum(row["path"].endswith("/synced") for row in syncs) == jobs["synced"]["sync"]["total_ios"]
    )


@pytest.mark.parametrize("attached", [False, True], ids=["launched", "attached"])
def test_numpy_agrees_with_its_clock_and_sizes(perfk, attached):
    pytest.importorskip("numpy")
    command, options = [PYTHON, "-uc", NUMPY_PROGRAM], ["-e", "cpu,io,fpe,mem", "--budget", "off"]
    if attached:
        python = perfk.spawn(*command, env=ONE_THREAD)
        python.wait_for_output("ready")
        recording = perfk.start_record(options=[*options, "-p", python.pid])
        recording.wait_until_attached()
    else:
        recording = perfk.start_record(*command, options=options, env=ONE_THREAD)
        python = recording.process
    python.write("\n")
    multiplying = float(finish(python).stdout.split()[1])
    recording.process.wait(0, 300)

    assert recording.totals()["cblas_dgemm"] == pytest.approx(multiplying, rel=0.25, abs=0.03)
    saved = (perfk.directory / "numbers.npy").stat().st_size
    assert files_of(recording)["numbers.npy"]["write_bytes"] == saved
    assert "divide_by_zero" in {row["kind"] for row in recording.rows("fpe")}
    # A block from mmap has a page more.
    copies = [
        row["allocations"]
        for row in recording.rows("allocations")
        if row["kind"] == "allocated" and 0 <= row["allocated_bytes"] - 12 * (8 << 20) <= 12 * 4096
    ]
    assert copies == [12]


@needs("hpcc", HPCC_INPUT)
def test_hpcc_passes_with_its_allocations_followed(perfk):
    settings = Path(HPCC_INPUT).read_text()
    for name, value in {"Ns": 400, "Ps": 1, "Qs": 2}.items():
        settings = re.sub(rf"(?m)^\d+(?=\s+{name}$)", str(value), settings)
    (perfk.directory / "hpccinf.txt").write_text(settings)
    launcher = [*mpirun("openmpi", 2), "--mca", "mpi_yield_when_idle", 1]
    recording = perfk.record(*launcher, "hpcc", options=["-e", "mem,io"], timeout=300)
    results = (perfk.directory / "hpccoutf.txt").read_text()
    assert "Success=1" in results
    assert files_of(recording)["hpccoutf.txt"]["write_bytes"] == len(results)
    assert "/sys/" not in recording.text()
    assert_mostly_whole(recording.folded())


@needs("make", "/usr/bin/gcc")
def test_a_parallel_make_agrees_with_the_kernels_accounts(perfk):
    sources = [perfk.directory / f"unit{number}.c" for number in range(12)]
    for source in sources:
        source.write_text(
            "".join(f"int f{n}(int x) {{ return x / {n + 3}; }}\n" for n in range(150))
        )
    make = "make -s -j4 CC=/usr/bin/gcc CFLAGS=-O2 " + " ".join(f"{s.stem}.o" for s in sources)
    recording = perfk.record(
        "bash", "-c", f"{make}; times", options=["-e", "cpu,wait,io,counters"], timeout=300
    )
    used = sum(map(float, re.findall(r"0m([\d.]+)s", recording.process.stdout)))
    threads = recording.rows("threads")
    assert [row["command"] for row in threads].count("cc1") == len(sources)
    assert sum(row["running"] for row in threads) == pytest.approx(used, rel=0.15)
    for metric in ("cpu", "task-clock"):
        assert recording.selves("-m", metric).total() == pytest.approx(used, rel=0.15)
    assert_mostly_whole(recording.folded())
    files = files_of(recording)
    for source in sources:
        assert files[source.name]["read_bytes"] == source.stat().st_size


@needs("lmp", MELT)
def test_blocks_from_before_an_attach_are_explained(perfk):
    melt = Path(MELT).read_text()
    (perfk.directory / "in.melt").write_text(re.sub(r"(?m)^run.*", "run 1000000", melt))
    lammps = perfk.spawn("stdbuf", "-oL", "lmp", "-in", "in.melt")
    lammps.wait_for_output("Step")
    recording = perfk.record(options=["-e", "mem", "-p", lammps.pid, "-d", 1])
    assert recording.rows("data")[0]["kind"] == "unknown"
    assert "from before perfk attached" in perfk.run("report", recording).stderr
