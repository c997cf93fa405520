"""Damaged input gives a message or a result, and never a crash, a hang or a huge allocation.

A case is named by its input and its seed, and is the same in each run for the same input.
"""

import functools
import random
import re
import shutil
import signal
import subprocess
import time

import pytest

from support import REPOSITORY
from support.compiler import WORKLOADS
from support.corruption import (
    Driver,
    damage_bytes,
    damage_file,
    damage_member,
    damage_pages,
    damage_text,
    elf_spans,
)
from support.machine import needs, require
from support.mpi import CALLS_PARTS, Job, build

pytestmark = pytest.mark.timeout(0)  # The driver limits each command.

EXAMPLES = REPOSITORY / "examples"
RELEASED = REPOSITORY / "tests/unit/data/version-1-revision-1.perfk"
WHOLE = ("--budget", "off")
TELL = WORKLOADS / "data_map/tell.c"
CASE = "case.perfk"


def cases(names, quick, thorough):
    """Gives a test `name` and `seeds`. `quick` has the count in `make test` of some names."""
    return pytest.mark.parametrize(
        ("name", "seeds"),
        [pytest.param(name, range(count), id=f"{name}-quick") for name, count in quick.items()]
        + [
            pytest.param(name, range(thorough), id=name, marks=pytest.mark.stress) for name in names
        ],
    )


@pytest.fixture
def driver(unit_directory, tmp_path):
    with Driver(unit_directory / "corruption", tmp_path) as running:
        yield running


def assert_sound(driver):
    print(f"\ncommands by exit status: {dict(driver.statuses)}")
    assert not driver.faults, "\n".join([f"{len(driver.faults)} faults", *driver.faults[:5]])


def plain(source, *options, flags=(), arguments=(), status=0):
    def record(perfk, workload):
        program = workload(source, *flags)
        return perfk.record(program, *arguments, options=options, rate=None, status=status)

    return record


def parallel(source, ranks, *options, parts=()):
    def record(perfk, workload):
        job = Job(perfk, "openmpi", ranks, build(workload, "openmpi", source, *parts))
        return job.record(*WHOLE, *options).recording

    return record


def record_deadlock(perfk, workload):
    job = Job(perfk, "openmpi", 3, build(workload, "openmpi", "stuck.c"), "wrong_tag")
    process = job.start_record("--trace", *WHOLE)
    job.wait_for_pause(process)
    time.sleep(0.8)
    process.send_signal(signal.SIGTERM)
    process.wait(None)
    return job.recording


def record_traced_accesses(perfk, workload):
    require("valgrind")
    options = ("-e", "mem=trace", "--cache", "ppc440")
    return plain("mem_trace.c", *options, flags=["-static"], status=3)(perfk, workload)


RECORDINGS = {
    "cpu": plain("split.c", "-e", "cpu,wait", "-e", "counters=software", arguments=[0.1]),
    "fpe": plain("fpe/planted.c", "-e", "fpe=trap", flags=["-lm"], arguments=["kinds"]),
    "mem": plain("allocations/counted.c", "-e", "mem", *WHOLE),
    "accesses": record_traced_accesses,
    "omp": plain("omp/waits.c", "-e", "omp", "--trace", *WHOLE, flags=["-fopenmp"]),
    "sockets": plain(
        "models/scenes.c",
        *("--events", EXAMPLES / "sockets/huddle.events", *WHOLE),
        flags=[EXAMPLES / "sockets/huddle.c", f"-I{EXAMPLES}/sockets"],
        arguments=["two_writers"],
    ),
    "sums": parallel("waits.c", 2, "-e", "io"),
    "waits": parallel("waits.c", 2, "--trace"),
    "calls": parallel("calls.c", 3, "--trace", parts=CALLS_PARTS),
    "flow": parallel("../flow_loops.c", 3, "--flow"),
    "load": parallel(
        "shifting.c", 2, "-e", "io,wait", "--trace", "--events", WORKLOADS / "mpi/shifting.events"
    ),
    "deadlock": record_deadlock,
}


@pytest.fixture(scope="module")
def recorded(module_perfk, workload):
    @functools.cache
    def record(name):
        if name == "released":
            return RELEASED
        require("bpf")
        path = RECORDINGS[name](module_perfk, workload).path
        return path.rename(path.with_stem(name))

    return record


def listed(driver, command, heading):
    text = driver.run(command, "--help").stdout.decode().split(f"{heading}:\n")[1]
    return re.findall(r"^  (\w+)", text.split("\n\n")[0], re.MULTILINE)


def run_afresh(driver, words):
    shutil.rmtree(driver.directory / "out", ignore_errors=True)
    (driver.directory / "out").unlink(missing_ok=True)
    return driver.run(*words)


def commands_for(driver, intact):
    """All that has something to say about the intact recording, and what it says."""
    shutil.copy(intact, driver.directory / CASE)
    shutil.copy(intact, driver.directory / "intact.perfk")
    commands = [
        *(("report", CASE, "-v", view) for view in listed(driver, "report", "Views")),
        *(("export", CASE, "--to", to, "-o", "out") for to in listed(driver, "export", "Formats")),
        ("report", CASE, "-v", "butterfly", "--function", "main"),
        ("report", CASE, "-v", "tree", "--by", "rank", "--format", "json"),
        ("report", CASE, "--time", "0.001:999"),
        ("diff", "intact.perfk", CASE),
        ("diff", CASE, "intact.perfk", "-v", "tree"),
        ("merge", "--mean", "-o", "out", CASE, "intact.perfk"),
        ("merge", "-o", "out", CASE),
        ("merge", "--mix-jobs", "-o", "out", CASE, "intact.perfk"),
        ("view", CASE, "-o", "out"),
        ("check", CASE, "--chart"),
        ("check", CASE, "shared_variable"),
        ("symbolize", CASE),  # It rewrites the file, and so comes last.
    ]
    outcomes = {words: run_afresh(driver, words) for words in commands}
    return {
        words: outcome
        for words, outcome in outcomes.items()
        if outcome.stdout or not outcome.status
    }


@cases(RECORDINGS, {"released": 6}, 30)
def test_damage_that_checksums_see_changes_no_result(driver, recorded, name, seeds):
    content = recorded(name).read_bytes()
    expected = commands_for(driver, recorded(name))
    for seed in seeds:
        generator = random.Random(seed)
        driver.case = seed
        damage = damage_pages if seed % 3 == 0 else damage_bytes
        (driver.directory / CASE).write_bytes(damage(content, generator))
        for words in generator.sample(list(expected)[:-1], 6):
            outcome = run_afresh(driver, words)
            if outcome != expected[words] and not re.search(
                "damaged|not a perfk|is empty", outcome.stderr
            ):
                driver.blame(words, f"another result: {outcome}")
    assert_sound(driver)


@cases([*RECORDINGS, "released"], {"released": 7}, 140)
def test_damage_behind_the_checksums(driver, recorded, name, seeds):
    commands = commands_for(driver, recorded(name))
    for seed in seeds:
        driver.case = seed
        assert driver.run("mutate", "intact.perfk", CASE, str(seed)).status == 0
        if driver.run("report", CASE, "-v", "info").status == 0:
            for words in random.Random(seed).sample(list(commands), 12):
                run_afresh(driver, words)
    assert_sound(driver)


def separate_debug_file(program):
    debug = program.with_suffix(".debug")
    subprocess.run(["objcopy", "--only-keep-debug", program, debug], check=True)
    subprocess.run(["objcopy", "-S", f"--add-gnu-debuglink={debug}", program], check=True)


BINARIES = {
    "c": ("data_map/variables.c", TELL),
    "dwarf4": ("symbols/inlined.c", "-gdwarf-4"),
    "usdt": ("events/counted.cpp",),
    "classes": ("data_map/classes.cpp", "-fdebug-types-section", "-xc", TELL),
    "fortran": ("symbols/modules.f90",),
    "compressed": ("symbols/inlined.c", "-gz"),
    "split": ("symbols/inlined.c", "-gsplit-dwarf"),
    "linked": ("symbols/inlined.c",),
}


@cases(BINARIES, {"dwarf4": 40}, 1000)
def test_damaged_binaries(driver, workload, name, seeds):
    built = workload(*BINARIES[name], name=name)
    program = driver.directory / name
    shutil.copy(built, program)
    if name == "linked":
        separate_debug_file(program)
    files = [program, *driver.directory.glob("*.debug"), *built.parent.glob("*.dwo")]
    assert re.search(rb"main at \S+:[1-9]", driver.run("read-elf", program).stdout)
    for seed in seeds:
        driver.case = seed
        file = files[seed % len(files)]
        content = file.read_bytes()
        file.write_bytes(damage_bytes(content, random.Random(seed), elf_spans(content)))
        driver.run("read-elf", program)
        file.write_bytes(content)
    assert_sound(driver)


METRICS = """\
twice[seconds] = 2 * mpi_time / (cpu + 1) ^ 0.5
[in_mpi]
kind = exclusive
init = { global(g); ${g}[3] = 4; return 0; }
plus = max(arg1, arg2)
formula = {
    ${i} = 0;
    while (${i} < 3) { ${a}[${i}] = ${g}[3] * cpu; ${i} = ${i} + 1; };
    if (${cube::region::name}[${calculation::region::id}] =~ /^P?MPI_[A-Z]{1,2}/) {
        ${t} = ${a}[2] + metric::call::cpu(1, i);
    } else { ${t} = sqrt(sizeof(a)); };
    return ${t};
}
"""
PATTERNS = """\
pattern long_wait refines late_sender
  title   "Long wait"
  let     distance = abs(send.rank - recv.rank) % 4
  when    distance == 1 and not cost < 10ms
  cost    min(cost, 2) / 2
  explain "A rank waited."
"""
PERF_MAP = "1000 200 first\n1100 80 _ZN3jit5innerEv\n0x4000 0x400 py::f:/a b.py\n"
INPUT, WORDS = object(), object()

# Each has a sample, the recording that it applies to, and a command. A sample that is a path or
# has several lines goes into a file. WORDS stands for the sample, split at blanks.
TEXTS = {
    "events": (EXAMPLES / "lammps/lammps.events", None, ("read-events", INPUT)),
    "perf-map": (PERF_MAP, None, ("read-perf-map", INPUT)),
    "caches": ("ppc440,own=32KiB:64:8,small=8k:64:full", None, ("read-caches", INPUT)),
    "counters": ("task-clock,page-faults:u/100,software", None, ("read-counters", INPUT)),
    "times": ("0.5ms:99", "cpu", ("report", CASE, "--time", INPUT)),
    "ranks": ("0,1-1", "waits", ("report", CASE, "-v", "mpi", "--rank", INPUT)),
    "record": (
        "-e cpu,fpe=trap,invalid,cap=9,mem -F 99 -d 1.5h --rotate 30s --keep 3 --budget 2.5% "
        "--stack-size 4096 -p 7,8",
        None,
        ("read-record-options", "record", WORDS),
    ),
    "report": (
        "-v tree -m cpu,half --derive half=(cpu-1)/2 --by thread --thread 0-9999999 -n 5",
        "cpu",
        ("report", CASE, WORDS),
    ),
    "diff": (
        "--time 0:1ms --time 1ms: --noise 2.5% --fail-above 10 --normalize second --format csv",
        "cpu",
        ("diff", CASE, WORDS),
    ),
    "page": ("--max-size 2.5", "released", ("view", CASE, "-o", "out", WORDS)),
    "patterns": (PATTERNS, "waits", ("report", CASE, "-v", "patterns", "--patterns", INPUT)),
    "metrics": (METRICS, "waits", ("report", CASE, "-v", "tree", "--derive", INPUT)),
    "barrier": (EXAMPLES / "models/barrier.model", "sockets", ("check", CASE, INPUT)),
    "variable": (EXAMPLES / "models/shared_variable.model", "sockets", ("check", CASE, INPUT)),
    "workers": (EXAMPLES / "models/master_worker.model", "waits", ("check", CASE, INPUT)),
}


def sample_of(name):
    sample = TEXTS[name][0]
    return sample.encode() if isinstance(sample, str) else sample.read_bytes()


@pytest.fixture
def read(driver, recorded, name):
    """Runs the command of the test's `name` on a text."""
    _, recording, command = TEXTS[name]
    is_file = b"\n" in sample_of(name)
    if recording:
        shutil.copy(recorded(recording), driver.directory / CASE)

    def run(text):
        (driver.directory / "input.txt").write_bytes(text)
        meanings = {INPUT: ["input.txt" if is_file else text], WORDS: text.split()}
        return driver.run(*(each for word in command for each in meanings.get(word, [word])))

    return run


@cases(TEXTS, {"perf-map": 20, "caches": 40, "record": 40}, 1000)
def test_damaged_texts(driver, read, name, seeds):
    sample = sample_of(name)
    intact = read(sample)
    assert intact.stdout or not intact.status, intact
    for seed in seeds:
        driver.case = seed
        read(damage_text(sample, random.Random(seed)))
    assert_sound(driver)


@pytest.mark.stress
@pytest.mark.parametrize("name", ["events", "patterns", "metrics", "barrier", "workers"])
def test_files_as_editors_save_them(read, name):
    text = sample_of(name).decode()
    clean = read(text.encode())
    for saved in (
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.replace("\n", "\r\n").encode("utf-16"),
        text.replace("\n", " \t\n\n").rstrip().encode(),
    ):
        assert read(saved).stdout == clean.stdout != b""


EVENT = 'event e is load at function "f" '
MACHINE = 'event e when type == "read" machine m '
PATTERN = "pattern p refines late_sender "
# The input, its beginning, a piece that is repeated with rising numbers, and the refusal.
EXCESSES = [
    ("events", "", 'event e{0} is phase at function "f" span\n', "at most 256 events"),
    ("events", EVENT, "f{0} = 1\n", "at most 24 fields"),
    ("events", EVENT + "value = ", "(", "limit of 100 levels"),
    ("events", EVENT + "value = ", "pointer[", "limit of"),
    ("events", EVENT + "value = a", "->b", "limit of"),
    ("patterns", "", "pattern p{0} refines late_sender\n", "limit of 1000"),
    ("patterns", PATTERN, "let v{0} = 1\n", "at most 100 lets"),
    ("patterns", PATTERN + "when ", "not ", "limit of 100 levels"),
    ("patterns", PATTERN + "cost ", "abs(", "limit of 100 levels"),
    ("variable", "", "event e{0} when rank == 0\n", "at most 256 parts"),
    ("variable", "", 'use "input.txt"\n', "deeper than 8 files"),
    ("variable", MACHINE, "state s{0} on e\n", "at most 256 states"),
    ("variable", MACHINE, "var v{0} = 0\n", "at most 32 variables"),
    ("variable", MACHINE, "on e when id == {0}\n", "at most 1024 transitions"),
    ("variable", MACHINE + "per id", ", id", "at most 8 keys"),
    ("metrics", "", "m{0} = cpu\n", "at most 10000 metrics"),
    ("metrics", "m = ", "(", "limit of 100 levels"),
    ("metrics", "m = ", "x", "limit of 4096 bytes"),
    ("counters", "task-clock", ",software", "at most 200 names"),
    ("caches", "8k:64:8", "+8k:64:8", "1 to 4 levels"),
]


@pytest.mark.stress
@pytest.mark.parametrize(("name", "beginning", "piece", "refusal"), EXCESSES)
def test_input_past_a_limit_is_refused(driver, read, name, beginning, piece, refusal):
    count = 1_000_000 // len(piece.format(99999))
    text = (beginning + "".join(map(piece.format, range(count)))).encode()
    assert refusal in read(text).stderr[-400:]
    if b"\n" in sample_of(name):
        assert "limit of 1 MiB" in read(text * 3).stderr
    assert_sound(driver)


IMPORTS = ("folded", "peri", "tau", "cubex", "otf2")


@needs("bpf")
@cases(IMPORTS, {}, 500)
def test_damaged_imports(driver, recorded, name, seeds):
    output = driver.directory / f"case.{name}"
    assert driver.run("export", recorded("waits"), "--to", name, "-o", output).status == 0
    files = sorted(filter(lambda path: path.is_file(), [output, *output.rglob("*")]))
    commands = [
        ("report", output),
        ("report", output, "-v", "tree", "--by", "thread"),
        ("view", output, "-o", "out"),
        ("export", output, "--to", name, "-o", "out"),
    ]
    assert [run_afresh(driver, words).status for words in commands] == [0] * len(commands)
    for seed in seeds:
        generator = random.Random(seed)
        driver.case = seed
        file = generator.choice(files)
        content = file.read_bytes()
        damage = damage_member if name == "cubex" and seed % 4 else damage_file
        file.write_bytes(damage(content, generator))
        if driver.run(*commands[0]).status == 0:
            run_afresh(driver, generator.choice(commands[1:]))
        file.write_bytes(content)
    assert_sound(driver)
