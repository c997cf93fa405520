"""Installing perfk, its manual page, and being told which packages a build lacks."""

import os
import re
import shutil
import subprocess

import pytest

from support import REPOSITORY
from support.machine import needs


def run(*command, **variables):
    # The variables of an enclosing make, such as BUILD, must not reach this one.
    environment = {**os.environ, "MAKEFLAGS": "", **variables}
    return subprocess.run(command, cwd=REPOSITORY, env=environment, capture_output=True, text=True)


def files_below(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*") if path.is_file()}


def test_uninstall_removes_what_install_added_and_no_more(perfk_binary, tmp_path):
    stage = tmp_path / "staging area"
    prefix = stage / "opt/tools"
    (prefix / "bin").mkdir(parents=True)
    (prefix / "bin/other").touch()
    make = ["make", f"BUILD={perfk_binary.parent}", f"--old-file={perfk_binary}"]
    make += [f"--old-file={perfk_binary.parent}/libperfk.so.0"]
    make += [f"DESTDIR={stage}", "PREFIX=/opt/tools"]

    result = run(*make, "install")
    assert result.returncode == 0, result.stderr
    documents = {"share/doc/perfk/LICENSE", "share/doc/perfk/docs/development.md"}
    assert files_below(prefix) >= {"bin/perfk", "share/man/man1/perfk.1", *documents}
    assert "share/bash-completion/completions/perfk" in files_below(prefix)
    unit = (prefix / "lib/systemd/system/perfk.service").read_text()
    assert 'ExecStart="/opt/tools/bin/perfk" record' in unit
    assert "record" in run(prefix / "bin/perfk", "--help").stdout

    result = run(*make, "uninstall")
    assert result.returncode == 0, result.stderr
    assert files_below(stage) == {"opt/tools/bin/other"}
    assert not (prefix / "share/doc/perfk").exists()


def test_make_names_missing_packages_before_compiling(tmp_path):
    result = run("make", f"BUILD={tmp_path}", "CLANG=no-such-clang", "PKG_CONFIG=false")
    assert result.returncode != 0
    assert {"clang", "libbpf-dev", "liblmdb-dev"} <= set(result.stderr.split())
    assert "libc6-dev" not in result.stderr
    assert files_below(tmp_path) == set()


def test_the_targets_that_install_a_compiler_need_none(tmp_path):
    result = run("make", "--dry-run", f"BUILD={tmp_path}", "CC=no-such-cc", "MAKE=true", "demo")
    assert (result.returncode, result.stderr) == (0, "")
    assert "scripts/packages install" in result.stdout


@pytest.mark.parametrize(
    ("manager", "advice"),
    [
        ("apt-get", "  apt-get install .*libbpf-dev .*liblmdb-dev"),
        ("dnf", "  dnf install .*libbpf-devel .*lmdb-devel"),
        ("zypper", "equivalents of Debian's:\n .*libbpf-dev .*liblmdb-dev"),
    ],
)
def test_the_advice_suits_the_package_manager(tmp_path, manager, advice):
    for name in ("bash", "awk", "dirname"):
        (tmp_path / name).symlink_to(shutil.which(name))
    (tmp_path / manager).touch(0o755)
    result = run("scripts/packages", "check", "build", PATH=tmp_path, PKG_CONFIG="false")
    assert result.returncode == 1
    assert re.search(advice, result.stderr)
    assert "libbpf must be 1.0 or later" in result.stderr


def test_a_second_make_looks_for_bpftool_again():
    variables = run("make", "--eval=variables: ; @env", "variables").stdout
    assert "PKG_CONFIG=" in variables
    assert ("BPFTOOL=" in variables) == ("BPFTOOL" in os.environ)


def test_the_package_lists_agree():
    def rows(name):
        return [line.split() for line in (REPOSITORY / name).read_text().splitlines() if line]

    build = {row[1] for row in rows("scripts/packages.txt") if row[0] == "build"}
    libraries = {name for name in build if name.endswith("-dev")}
    assert libraries <= {row[0] for row in rows("scripts/packages-fedora.txt")}
    depends = {row[0].rstrip(",") for row in rows("debian/control")}
    assert build - depends == {"make", "gcc", "libc6-dev"}  # Debian takes these for granted.
    [version] = [row[2] for row in rows("Makefile") if row[0] == "VERSION"]
    assert rows("debian/changelog")[0][1] == f"({version})"


@needs("man")
@pytest.mark.parametrize(
    "command", ["record", "report", "diff", "export", "view", "check", "merge", "symbolize"]
)
def test_manual_page_has_every_option(perfk_binary, command):
    page = run("man", "--warnings", "--nh", "--local-file", "docs/perfk.1", LC_ALL="C")
    assert page.stderr == ""
    usage = run(perfk_binary, command, "--help").stdout
    options = set(re.findall(r"(?m)^ +(?:-\w, )?(--[\w-]+)", usage))
    assert options
    assert options - set(re.findall(r"--[\w-]+", page.stdout)) == set()
