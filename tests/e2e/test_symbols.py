"""Names, lines and inlined frames, wherever compilers and packagers put them."""

import os
import re
import shutil
import subprocess

import pytest

from support.compiler import WORKLOADS
from support.machine import require

SOURCE = WORKLOADS / "symbols/inlined.c"
PATH = ("main", "outer", "middle", "inner")
HOT_LINE = next(
    number for number, text in enumerate(SOURCE.read_text().splitlines(), 1) if "in inner" in text
)


def run(directory, *commands):
    for command in commands:
        require(command.split()[0])
        subprocess.run(command.split(), cwd=directory, check=True, capture_output=True)


def build(directory, *flags, compiler="gcc"):
    """Makes `program` from a copy of the source, which tests may change."""
    shutil.copy(SOURCE, directory)
    run(
        directory,
        " ".join([compiler, f"-O2 -g -I{WORKLOADS} -c inlined.c", *flags]),
        " ".join([compiler, "-O2 -g -o program inlined.o", *flags]),
    )
    return directory / "program"


def strip(directory):
    run(directory, "objcopy --only-keep-debug program program.debug", "strip program")


def build_id(program):
    notes = subprocess.check_output(["readelf", "-n", program], text=True)
    return re.search(r"Build ID: (\w+)", notes)[1]


def hottest(recording, view):
    return max(recording.rows(view), key=lambda row: row["self"] or 0)


def assert_path(recording, *path):
    stacks = recording.folded()
    assert stacks.through(*path).total() > 0.7 * stacks.total(), stacks


def assert_fully_named(recording):
    assert_path(recording, *PATH)
    row = hottest(recording, "lines")
    assert (os.path.basename(row["file"]), row["line"]) == (SOURCE.name, HOT_LINE)


def assert_unnamed(recording):
    assert re.fullmatch(r"program\+0x[0-9a-f]+", hottest(recording, "functions")["function"])


@pytest.mark.parametrize(
    "command",
    [
        "gcc -gdwarf-4 -no-pie",
        "gcc -static -gz",
        "gcc -flto -fuse-ld=gold",
        "gcc -gsplit-dwarf",
        "gcc -gsplit-dwarf -gdwarf-4",
        "gcc -Wl,--compress-debug-sections=zstd",
        "clang -fuse-ld=lld",
        "clang -gsplit-dwarf",
    ],
)
def test_compilers_and_linkers(perfk, tmp_path, command):
    compiler, *flags = command.split()
    assert_fully_named(perfk.record(build(tmp_path, *flags, compiler=compiler)))


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cxx(perfk, workload, compiler):
    recording = perfk.record(workload("symbols/templates.cpp", compiler=compiler))
    sweep = "physics::(anonymous namespace)::sweep"
    assert_path(recording, "main", sweep, "physics::Grid<double>::relax")


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_fortran(perfk, workload, level):
    recording = perfk.record(workload("symbols/modules.f90", level))
    assert_path(recording, "weather", "forecast", "solver::relax")


def test_a_static_musl_program_has_whole_stacks(perfk, workload):
    stacks = perfk.record(workload("split.c", "-static", compiler="musl-gcc"), "0.2").folded()
    in_main = stacks.through("main")
    assert in_main.total() > 0.9 * stacks.total()
    assert in_main.truncated().total() < 0.05 * stacks.total()


def test_a_go_program_has_whole_stacks(perfk, tmp_path, monkeypatch):
    monkeypatch.setenv("GOCACHE", str(tmp_path / "cache"))
    shutil.copy(WORKLOADS / "symbols/spin.go", tmp_path)
    run(tmp_path, "go build spin.go")
    stacks = perfk.record(tmp_path / "spin").folded().through("runtime.main", "main.main")
    assert stacks
    assert not stacks.truncated()


def test_the_lines_of_dropped_code_are_not_blamed(perfk, workload):
    source = "symbols/dropped.c"
    lines = (WORKLOADS / source).read_text().splitlines()
    program = workload(source, "-ffunction-sections", "-Wl,--gc-sections", "-pie", "-fPIE")
    rows = [row for row in perfk.record(program).rows("lines") if row["function"] == "main"]
    assert rows
    for row in rows:
        assert not row["line"] or "only line" in lines[row["line"] - 1]


def test_copies_of_a_program_share_their_rows(perfk, tmp_path):
    build(tmp_path)
    run(tmp_path, "mkdir other", "cp program other")
    recording = perfk.record("sh", "-c", f"{tmp_path}/program; {tmp_path}/other/program")
    assert [row["function"] for row in recording.rows("functions")].count("inner") == 1


@pytest.mark.parametrize("place", [".", ".debug"])
@pytest.mark.parametrize("identity", ["sha1", "none"])
def test_debuglink(perfk, tmp_path, place, identity):
    program = build(tmp_path, f"-Wl,--build-id={identity}")
    strip(tmp_path)
    run(tmp_path, "objcopy --add-gnu-debuglink=program.debug program", f"mkdir -p {place}")
    (tmp_path / "program.debug").rename(tmp_path / place / "program.debug")
    assert_fully_named(perfk.record(program))


@pytest.mark.parametrize("identity", ["sha1", "none"])
def test_the_debug_file_of_another_build_is_not_used(perfk, tmp_path, identity):
    program = build(tmp_path, f"-Wl,--build-id={identity}")
    strip(tmp_path)
    run(tmp_path, "objcopy --add-gnu-debuglink=program.debug program", "mkdir other")
    build(tmp_path / "other", f"-Wl,--build-id={identity}", "-Dinner=impostor")
    run(tmp_path, "objcopy --only-keep-debug other/program program.debug")
    recording = perfk.record(program)
    assert str(program) in perfk.run("symbolize", recording, "--debug-dir", ".").stdout
    assert_unnamed(recording)


def test_dwz(perfk, tmp_path):
    program = build(tmp_path)
    run(tmp_path, "cp program twin", "dwz -m common.debug program twin")
    assert_fully_named(perfk.record(program))


def test_mini_debug_info(perfk, tmp_path):
    program = build(tmp_path)
    strip(tmp_path)
    run(
        tmp_path,
        "strip --strip-debug program.debug",
        "xz program.debug",
        "objcopy --add-section .gnu_debugdata=program.debug.xz program",
    )
    assert_path(perfk.record(program), "main", "outer")


@pytest.mark.parametrize("part", ["inlined.dwo", "common.debug"])
def test_a_fifo_in_place_of_a_part_is_not_opened(perfk, tmp_path, part):
    program = build(tmp_path, *(["-gsplit-dwarf"] if part == "inlined.dwo" else []))
    if part == "common.debug":
        run(tmp_path, "cp program twin", f"dwz -m {tmp_path / part} program twin")
    (tmp_path / part).unlink()
    os.mkfifo(tmp_path / part)
    assert_path(perfk.record(program), "main", "outer")


@pytest.mark.sanitized
@pytest.mark.parametrize("binary_is_gone", [False, True])
def test_symbolize_names_a_stripped_function_later(perfk, tmp_path, binary_is_gone):
    program = build(tmp_path)
    symbols = subprocess.check_output(["nm", program], text=True)
    start = int(re.search(r"(\w+) t outer", symbols)[1], 16)
    strip(tmp_path)
    run(tmp_path, "mkdir -p kept/deep", "mv program.debug kept/deep/any-name")
    recording = perfk.record(program)
    assert hottest(recording, "functions")["function"] == f"program+{start:#x}"
    samples = recording.folded().total()
    if binary_is_gone:
        program.unlink()

    perfk.run("symbolize", recording, "--debug-dir", "kept")
    assert_fully_named(recording)
    assert recording.folded().total() == samples
    assert "/* in inner */" in recording.text("-v", "source")

    named = recording.folded()
    perfk.run("symbolize", recording)
    assert recording.folded() == named


def test_debuginfod_is_used_only_when_asked(perfk, tmp_path, monkeypatch):
    require("debuginfod-find")
    program = build(tmp_path)
    strip(tmp_path)
    served = tmp_path / "server/buildid" / build_id(program)
    served.mkdir(parents=True)
    (tmp_path / "program.debug").rename(served / "debuginfo")
    monkeypatch.setenv("DEBUGINFOD_URLS", (tmp_path / "server").as_uri())
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "cache"))
    recording = perfk.record(program)
    perfk.run("symbolize", recording)
    assert_unnamed(recording)
    perfk.run("symbolize", recording, "--debuginfod")
    assert_fully_named(recording)


def test_a_source_edited_after_the_build_is_left_out(perfk, tmp_path):
    program = build(tmp_path)
    (tmp_path / SOURCE.name).write_text("edited\n" * 30)
    recording = perfk.record(program)
    assert recording.losses()["changed_sources"] == 1
    assert "edited" not in recording.text("-v", "source", "--format", "csv").replace(
        str(tmp_path), ""
    )


def test_symbolize_names_what_is_wrong_with_its_arguments(perfk):
    recording = perfk.record("true")
    assert "nowhere" in perfk.run("symbolize", recording, "--debug-dir", "nowhere", status=1).stderr
    assert "absent.perfk" in perfk.run("symbolize", "absent.perfk", status=1).stderr
    assert "second" in perfk.run("symbolize", "one", "two", status=2).stderr


@pytest.mark.parametrize("command", ["symbolize", "doctor", "help", "--version"])
def test_write_errors_fail(perfk, tmp_path, command):
    files = [perfk.record("true").path] if command == "symbolize" else []
    with open("/dev/full", "w") as full:
        result = subprocess.run(
            [perfk.binary, command, *files], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert result.returncode == 1
    assert "cannot write to standard output" in result.stderr


@pytest.mark.parametrize("flag", ["-Wl,--compress-debug-sections=zstd", "-gsplit-dwarf"])
def test_lines_of_a_program_that_is_deleted_after_its_run(perfk, tmp_path, flag):
    program = build(tmp_path, flag)
    assert_fully_named(perfk.record("sh", "-c", f"{program}; rm {program}"))
