"""libperfk and the Python package, as they are installed and used outside the checkout."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from support import REPOSITORY
from support.package import examples

# Programs have been linked with these. None may ever go, or move to another version.
RELEASED = {
    "PERFK_0.1": """close diff export last_error last_status list open report select table_close
        table_column table_find table_next table_note table_width version"""
}
PYTHONS = sorted({sys.executable, shutil.which("python3")})
SCRIPT = """
import sys, perfk
print(perfk.__file__)
print(perfk.open(sys.argv[1]).view("functions")[0]["function"], len(perfk.record("true").locations))
"""


def run(*command, cwd="/", **variables):
    environment = {**os.environ, "MAKEFLAGS": "", "PYTHONPATH": "", **variables}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def make(module_perfk):
    """Runs a target on the existing build."""
    build = module_perfk.binary.parent
    built = [f"--old-file={build / name}" for name in ("perfk", "libperfk.so.0")]
    return lambda *words: run("make", f"BUILD={build}", *built, *words, cwd=REPOSITORY)


@pytest.fixture(scope="module")
def prefix(make, tmp_path_factory):
    directory = tmp_path_factory.mktemp("prefix")
    make("install", f"PREFIX={directory}")
    return directory


@pytest.fixture(scope="module")
def split(module_perfk, workload):
    return module_perfk.record(workload("split.c"), 0.2)


def check_package(python, home, split, **variables):
    origin, results = run(python, "-c", SCRIPT, split.path, **variables).splitlines()
    assert origin.startswith(str(home))
    assert results == f"{split.rows('functions')[0]['function']} 1"


def check_pip(python, source, split, directory):
    # The interpreter's own pip serves the new environment, which saves copying one there.
    run(python, "-m", "venv", "--without-pip", directory)
    inner = directory / "bin/python"
    run(python, "-m", "pip", "--isolated", "--python", inner, "install", "--no-index", source)
    check_package(inner, directory, split)
    assert "record" in run(directory / "bin/perfk", "--help")
    assert list(directory.glob("lib/*/site-packages/perfk/py.typed"))


def test_the_library_exports_its_header_and_needs_no_recorder(prefix):
    library = prefix / "lib/libperfk.so"
    released = {f"perfk_{name}@@{tag}" for tag in RELEASED for name in RELEASED[tag].split()}
    symbols = set(run("nm", "--dynamic", "--defined-only", "--just-symbols", library).split())
    assert symbols - set(RELEASED) == released
    declared = re.findall(r"\b(perfk_\w+)\(", (prefix / "include/perfk.h").read_text())
    assert set(declared) == {symbol.partition("@")[0] for symbol in released}
    dynamic = run("readelf", "--dynamic", library)
    assert "soname: [libperfk.so.0]" in dynamic
    assert not re.findall(r"lib(?:bpf|dw|elf|papi|pfm|capstone)\b", dynamic)
    run(
        "g++",
        "-fsyntax-only",
        "-Wall",
        "-Werror",
        "-include",
        prefix / "include/perfk.h",
        "-xc++",
        os.devnull,
    )


def test_the_manuals_c_example_prints_the_commands_numbers(prefix, split, tmp_path):
    [command] = examples("scripting.md", "sh")
    [source] = examples("scripting.md", "c")
    (tmp_path / "top.c").write_text(source)
    strict = f"{command.strip()} -std=c99 -pedantic -Wall -Werror"
    run("sh", "-c", strict, cwd=tmp_path, PKG_CONFIG_PATH=prefix / "lib/pkgconfig")
    top = run(tmp_path / "top", split.path, LD_LIBRARY_PATH=prefix / "lib")
    rows = split.rows("functions", "-n", 5)
    assert top.split()[1::2] == [row["function"] for row in rows]
    assert list(map(float, top.split()[::2])) == pytest.approx([r["self"] for r in rows], abs=1e-6)


def test_make_installs_the_package_and_the_examples(prefix, split):
    [packages] = prefix.glob("lib/python3*/site-packages")
    check_package(sys.executable, packages, split, PYTHONPATH=packages)
    assert (packages / "perfk/libperfk.so.0").resolve() == prefix / "lib/libperfk.so.0"
    assert (prefix / "share/doc/perfk/examples/lammps/in.droplet").is_file()


def test_pip_installs_the_wheel(make, split, tmp_path):
    make("wheel", f"WHEELDIR={tmp_path}")
    [wheel] = tmp_path.glob(f"perfk-*-py3-none-linux_{os.uname().machine}.whl")
    check_pip(sys.executable, wheel, split, tmp_path / "venv")


@pytest.mark.stress
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("python", PYTHONS)
def test_pip_builds_from_a_git_url(python, split, tmp_path):
    check_pip(python, f"git+file://{REPOSITORY}", split, tmp_path / "venv")
