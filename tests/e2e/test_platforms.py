"""Other machines than x86-64, by emulation, and kernels as old as Linux 4.18."""

import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import REPOSITORY
from support.guest import Guest, Step
from support.machine import AS_UNPRIVILEGED, mpirun, needs, require
from support.perfk import Perfk
from support.truth import SPLIT, assert_mostly_whole, paths_to

MACHINES = {"aarch64": "aarch64-linux-gnu", "ppc64le": "powerpc64le-linux-gnu"}
UNAVAILABLE = 77
# On ppc64le, _start jumps to the C library, and so is no caller.
ENTRIES = ("_start", "__libc_start_main")


def slow(test):
    return pytest.mark.stress(pytest.mark.timeout(0)(test))


@dataclass(frozen=True)
class Port:
    machine: str
    root: Path

    @property
    def build(self):
        return REPOSITORY / "build" / self.machine

    @property
    def emulator(self):
        return (f"qemu-{self.machine}-static", "-L", str(self.root))

    def make(self, *targets):
        command = [REPOSITORY / "tests/guest/cross-make", self.machine, f"-j{os.cpu_count()}"]
        subprocess.run([*command, "-s", "CFLAGS=-O1", "WERROR=-Werror", *targets], check=True)


@pytest.fixture(scope="module", params=MACHINES)
def port(request):
    machine = request.param
    require(f"{MACHINES[machine]}-gcc", f"qemu-{machine}-static")
    command = [REPOSITORY / "tests/guest/fetch-root", machine]
    fetched = subprocess.run(command, capture_output=True, text=True, check=False)
    if fetched.returncode == UNAVAILABLE:
        pytest.skip(f"needs Debian's packages for {machine}: {fetched.stderr}")
    assert fetched.returncode == 0, fetched.stderr
    port = Port(machine, Path(fetched.stdout.strip()))
    port.make("all")
    return port


@pytest.fixture
def emulated(port, tmp_path):
    with Perfk(port.build / "perfk", tmp_path, port.emulator) as runner:
        yield runner


@pytest.fixture(scope="module")
def native_recordings(module_perfk, workload):
    require("bpf")
    job = (*mpirun("openmpi", 2), workload("ring_pass.c", compiler="mpicc.openmpi"))
    traced = ["-e", "cpu,mpi,io,wait,counters=software", "--trace", "--budget", "off"]
    return [
        module_perfk.record(*job, options=traced).path,
        module_perfk.record(*job, options=["-e", "mpi", "--flow", "--budget", "off"]).path,
        module_perfk.record(workload("data_split.c"), "heap", 0.3, options=["-e", "mem"]).path,
    ]


def listed(perfk, command, heading):
    text = perfk.run(command, "--help").stdout.partition(heading)[2].partition("\n\n")[0]
    return re.findall(r"^  (\w+)", text, re.MULTILINE)


def result_of(runner, *arguments):
    process = runner.run(*arguments, status=None)
    return process.returncode, process.stdout, process.stderr


@slow
def test_every_view_is_the_same(perfk, emulated, native_recordings):
    traced, flow, memory = native_recordings
    sources = {"flow": flow, "data": memory, "members": memory, "allocations": memory}
    filled = 0
    for view in listed(perfk, "report", "Views:"):
        for form in ("text", "json"):
            arguments = ("report", sources.get(view, traced), "-v", view, "--format", form)
            expected = result_of(perfk, *arguments)
            assert result_of(emulated, *arguments) == expected, view
            filled += expected[0] == 0 and len(expected[1]) > 100
    assert filled >= 40


@slow
def test_exports_and_other_commands_are_the_same(perfk, emulated, native_recordings):
    traced, flow, _ = native_recordings
    commands = [
        *(("export", traced, "--to", to) for to in ("folded", "peri", "perfetto", "callgrind")),
        *(("export", traced, "--to", to) for to in ("pprof", "sqlite", "sequence")),
        ("export", flow, "--to", "dot"),
        ("view", traced),
    ]
    for number, command in enumerate(commands):
        outputs = [perfk.directory / f"{number}.{side}" for side in ("native", "emulated")]
        for runner, output in zip((perfk, emulated), outputs, strict=True):
            runner.run(*command, "-o", output)
        assert outputs[0].stat().st_size > 100
        assert outputs[0].read_bytes() == outputs[1].read_bytes(), command
    for command in (("diff", traced, flow), ("check", traced)):
        assert result_of(emulated, *command) == result_of(perfk, *command)


@slow
@pytest.mark.parametrize("to", ["cubex", "tau", "otf2"])
def test_exports_with_dates_read_back_the_same(perfk, emulated, native_recordings, to):
    stacks = []
    for runner, name in ((perfk, f"native.{to}"), (emulated, f"emulated.{to}")):
        runner.run("export", native_recordings[0], "--to", to, "-o", name)
        stacks.append(perfk.open(name).folded())
    assert stacks[0] == stacks[1]
    assert stacks[0]


# These build or run x86-64's code, or need perf events or children, which qemu-user lacks.
NATIVE_UNITS = {
    *("unwind", "unwind_table", "probe_sites", "mem_sampling", "naming", "data_map"),
    *("process", "target"),
}


@slow
def test_unit_tests_pass(port, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # qemu-user takes /tmp itself for the root's.
    names = [source.stem for source in sorted(REPOSITORY.glob("tests/unit/*_test.c"))]
    units = [
        f"build/{port.machine}/tests/unit/{name}"
        for name in names
        if name.removesuffix("_test") not in NATIVE_UNITS
    ]
    port.make(*units)
    failed = {}
    for unit in units:
        command = [*port.emulator, unit]
        result = subprocess.run(command, cwd=REPOSITORY, capture_output=True, check=False)
        if result.returncode:
            failed[unit] = result.stdout[-1000:] + result.stderr[-1000:]
    assert not failed


@slow
def test_what_needs_x86_64_is_refused(emulated):
    for experiment in ("wait", "io", "omp", "fpe", "fpe=trap", "mem", "mem=trace"):
        refusal = emulated.run("record", "-e", experiment, "--", "true", status=1).stderr
        assert "exists only for x86-64" in refusal
    doctor = emulated.run("doctor", status=None).stdout
    assert re.search(r"^  fpe +no +the fpe experiment exists only for x86-64", doctor, re.MULTILINE)


SHAPES = """
    for program; do
        for mode in "recursion 200" "in_handler same" in_thread through_plt in_vdso ends_with_call
        do $program $mode; done
        LD_BIND_NOT=1 $program through_plt
    done
"""
UNPRIVILEGED = f"""
    echo 2 >/proc/sys/kernel/perf_event_paranoid
    ulimit -l 64  # the default before Linux 5.16
    user() {{ {shlex.join(AS_UNPRIVILEGED)} $limit perfk "$@"; }}
"""
COMMON = """
    user record -o split.perfk -- split 1
    user record -o overflow.perfk -e counters=overflow,task-clock,page-faults -- split 1
    user record -o totals.perfk -e counters=software -- split 0.2
    user report split.perfk -v functions --format csv >split.csv
"""
BUILDS = {
    "optimized": (),
    "plain": ("-O0",),
    "without_rules": ("-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"),
    "signed": ("-mbranch-protection=standard",),
}


def step(script, **programs):
    return Step(UNPRIVILEGED + script, (), tuple(programs.items()))


def builds_of(port):
    return [build for build in BUILDS if build != "signed" or port.machine == "aarch64"]


def shapes_step(port):
    programs = {build: ("stack_shapes.c", *BUILDS[build]) for build in builds_of(port)}
    return step(
        shlex.join(["user", "record", "--", "sh", "-ec", SHAPES, "sh", *programs]), **programs
    )


STEPS = {
    "common": step(COMMON, split=("split.c",)),
    "deep": step(
        """
        user record -o whole.perfk --stack-size 65528 -- shapes recursion 1000
        user record -o cut.perfk -- shapes recursion 5000
        """,
        shapes=("stack_shapes.c",),
    ),
    "mpi": step(
        "user record -e mpi -- mpiexec.hydra -launcher fork -np 2 late_message",
        late_message=("mpi/late_message.c", "-lmpich"),
    ),
}


@pytest.fixture(scope="module")
def foreign(port, module_perfk, tmp_path_factory, workload):
    """foreign(step) is its outcome in a guest of the port's machine, read by x86-64's perfk."""
    triplet = MACHINES[port.machine]

    def compile_for_port(*recipe):
        flags = (f"--sysroot={port.root}", f"-I{port.root}/usr/include/{triplet}/mpich")
        return workload(*recipe, *flags, compiler=f"{triplet}-gcc")

    steps = [shapes_step(port), *STEPS.values()]
    options = ("-m", port.machine, "-i")
    with Perfk(module_perfk.binary, tmp_path_factory.mktemp(port.machine)) as runner:
        yield Guest("6.1", steps, runner, compile_for_port, options, port.build / "perfk").outcome


def assert_whole(stacks, *expected):
    """As assert_only_path, whatever the C library's frames above are. Gives the samples."""
    paths = paths_to(stacks, expected[-1])
    assert paths, stacks.most_common(5)
    for path in paths:
        assert path[0].startswith(ENTRIES), path
        own = path[-len(expected) :]
        assert own == tuple(name or found for name, found in zip(expected, own, strict=True))
        assert len(path) - len(expected) <= 3, path
    return paths.total()


def assert_common(outcome):
    for name, options in (("split", ()), ("overflow", ("-m", "task-clock"))):
        stacks = outcome.recording(f"{name}.perfk").folded(*options)
        amounts = {path: assert_whole(stacks, *path) for path in SPLIT}
        shares = {path: amount / sum(amounts.values()) for path, amount in amounts.items()}
        assert shares == pytest.approx(SPLIT, abs=0.1)
    assert outcome.recording("totals.perfk").selves("-m", "task-clock").total() >= 0.19
    here = outcome.recording("split.perfk").text("-v", "functions", "--format", "csv")
    assert (outcome.directory / "split.csv").read_text() == here


def assert_shapes(stacks):
    in_leaf = stacks.through("leaf")
    assert_whole(in_leaf.through("descend"), "main", "recursion", *["descend"] * 200, "leaf")
    handled = in_leaf.through("handler")
    assert_whole(handled, "main", "in_handler", "interrupted", None, "handler", "leaf")
    ended = in_leaf.through("never_returns")
    assert_whole(ended, "main", "ends_with_call", "never_returns", "leaf")
    in_thread = in_leaf.through("thread_body")
    assert in_thread
    assert not in_thread.truncated()
    assert_whole(stacks.through("through_plt"), "main", "through_plt", "labs")
    assert_whole(stacks, "main", "through_plt", "labs@plt")
    in_vdso = stacks.through("__kernel_clock_gettime")
    assert_whole(in_vdso, "main", "in_vdso")
    assert not in_vdso.truncated()
    # LD_BIND_NOT keeps one of the two runs in the lazy resolver, whose frame is an odd one.
    calling = stacks.through("through_plt")
    resolving = calling.where(lambda path: "through_plt" not in path[-3:])
    assert assert_whole(resolving, "main", "through_plt") > 0.25 * calling.total()
    assert_mostly_whole(stacks)


@slow
def test_a_user_records_a_split_and_counters(port, foreign):
    outcome = foreign(STEPS["common"])
    assert_common(outcome)
    assert outcome.recording("split.perfk").facts()["architecture"] == port.machine


@slow
def test_stacks_are_whole(port, foreign):
    recording = foreign(shapes_step(port)).recording()
    threads = recording.rows("threads")
    for build in builds_of(port):
        tids = ",".join(str(row["thread"]) for row in threads if row["command"] == build)
        assert_shapes(recording.folded("--thread", tids))


@slow
def test_deep_recursion_is_whole_or_marked(foreign):
    outcome = foreign(STEPS["deep"])
    stacks = outcome.recording("whole.perfk").folded()
    assert_whole(stacks, "main", "recursion", *["descend"] * 1000, "leaf")
    paths = paths_to(outcome.recording("cut.perfk").folded(), "leaf")
    assert paths
    assert paths.truncated() == paths


@slow
def test_time_in_mpi_is_estimated(foreign):
    recording = foreign(STEPS["mpi"]).recording()
    assert recording.sums("function", "seconds", "mpi")["MPI_Recv"] > 0
    receiving = recording.folded().where(lambda path: {"MPI_Recv", "PMPI_Recv"} & set(path))
    assert receiving.through("main").total() > 0.9 * receiving.total()


@slow
def test_linux_5_10_with_the_system_calls_of_4_18(perfk, workload):
    script = f"""
        limit=old_kernel
        {COMMON}
        user record -o contained.perfk -- unshare --map-root-user --mount split 0.3
        perfk record -o root.perfk -- split 0.3
        {shlex.join(AS_UNPRIVILEGED)} split 100 &
        sleep 1
        user record -o attached.perfk -p $! -d 3
    """
    old = step(script, split=("split.c",), old_kernel=("old_kernel.c",))
    outcome = Guest("5.10", [old], perfk, workload, ["-i"]).outcome(old)
    assert_common(outcome)
    for name in ("contained", "root", "attached"):
        assert_whole(outcome.recording(f"{name}.perfk").folded(), "main", "solve", "seventy")
    assert "recording without BPF" in outcome.output()


@needs("unprivileged")
def test_the_system_calls_of_4_18_are_enough(unprivileged, workload):
    prefix = [workload("old_kernel.c")]
    recording = unprivileged.record(workload("split.c"), 0.2, prefix=prefix)
    assert_whole(recording.folded(), "main", "solve", "seventy")
    assert "split.c" in recording.text("-v", "lines")
