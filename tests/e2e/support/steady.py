"""tests/workloads/faults/steady.c under each experiment."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.compiler import WORKLOADS
from support.machine import mpirun

SOURCE = "faults/steady.c"
EVENTS = WORKLOADS / "faults/steady.events"
STATUS = 7
OUTPUT = "running\nfinished\n"


@dataclass(frozen=True)
class Setup:
    options: tuple
    library: str = ""  # the probed one

    def program(self, workload):
        """It has its own copy of the probed library, which no other job's probes can touch."""
        flags = {"libgomp": ["-fopenmp"], "libmpich": ["-DWITH_MPI"]}.get(self.library, [])
        compiler = "mpicc.mpich" if self.library == "libmpich" else "gcc"
        if not self.library:
            return workload(SOURCE)
        program = workload(SOURCE, *flags, "-Wl,-rpath,$ORIGIN", compiler=compiler)
        libraries = subprocess.check_output(["ldd", program], text=True)
        library = Path(re.search(rf"=> (\S*/{self.library}\.so\S*)", libraries)[1])
        if not library.parent.samefile(program.parent):
            shutil.copy(library, program.parent)
        return program

    def job(self, workload):
        launcher = mpirun("mpich", 2) if self.library == "libmpich" else []
        return [*launcher, self.program(workload)]


SETUPS = {
    "cpu": Setup(("-e", "cpu")),
    "no-bpf": Setup(("--no-bpf",)),
    "wait": Setup(("-e", "wait")),
    "counters": Setup(("-e", "counters=software")),
    "io": Setup(("-e", "io")),
    "fpe": Setup(("-e", "fpe")),
    "fpe-trap": Setup(("-e", "fpe=trap")),
    "trace": Setup(("-e", "io,wait", "--trace")),
    "flow": Setup(("-e", "io", "--flow")),
    "mem-trace": Setup(("-e", "mem=trace")),
    "events": Setup(("--events", EVENTS, "--budget", "off")),
    "mem": Setup(("-e", "mem", "--budget", "off"), "libc"),
    "omp": Setup(("-e", "omp", "--budget", "off"), "libgomp"),
    "mpi": Setup(("-e", "mpi", "--budget", "off"), "libmpich"),
}


def assert_rounds(recording, name, rounds):
    """The recording under that setup has all that `steady ROUNDS` does between its checkpoints."""

    def total(metric, *callees):
        return recording.folded("-m", metric).through("play_counted", *callees).total()

    # Whether the round before the first checkpoint counts depends on when perfk came.
    all_rounds = (rounds + 1, rounds + 2)
    assert not [loss for loss in +recording.losses() if loss.startswith("lost_")]
    if name in ("cpu", "no-bpf"):
        assert recording.selves()["play_counted"] == pytest.approx(0.1, rel=0.5)
    elif name == "wait":
        assert recording.totals("-m", "wait_sleep")["rest"] >= 0.045
    elif name == "counters":
        assert rounds <= recording.selves("-m", "page-faults").total() <= rounds + 300
    elif name in ("io", "trace", "flow"):
        assert total("write_bytes", "play") == rounds
    elif name == "fpe":
        assert [row["kind"] for row in recording.rows("fpe")] == ["divide_by_zero"]
    elif name == "fpe-trap":
        assert total("fpe_divide_by_zero") == rounds
    elif name == "mem-trace":
        assert total("mem_writes", "play", "step") >= 100 * rounds
    elif name == "events":
        assert [row["function"] for row in recording.rows("events")].count("stepped") in all_rounds
    elif name == "mem":
        assert total("allocations", "play", "step") == rounds
    elif name == "omp":
        assert recording.sums("construct", "executions", "omp")["parallel"] in all_rounds
    else:
        assert recording.sums("function", "calls", "mpi")["MPI_Allreduce"] in all_rounds
