"""Completion in real shells, on a terminal."""

import os
import pty
import re
import subprocess

import pytest

from support import REPOSITORY
from support.machine import require

COMPLETION = REPOSITORY / "completion"
SHELLS = {
    "bash": (["bash", "--norc", "-i"], f"source {COMPLETION}/perfk.bash"),
    "zsh": (
        ["zsh", "-f", "-i"],
        f"fpath=({COMPLETION} $fpath); autoload compinit; compinit -u -D; bindkey -e",
    ),
}
# What is typed before a tab, and what the tab adds to it.
CASES = {
    "sym": "bolize",
    "usert": "ime",
    "help doc": "tor",
    "record --freq": "uency",
    "record -e wa": "it",
    "record -e cpu,cou": "nters",
    "record --experiment=io,fp": "e",
    "record -e mem=trace --no-so": "urce",
    "record --sudo -o run": ".perfk",
    "record --sudo -F 99 -- only-a-t": "est-program",
    "record -o x only-a-t": "est-program",
    "record -- only-a-test-program --freq": "",
    "record -- only-a-test-program ru": "n.perfk",
    "record -F ru": "",
    "hwctime --mpi-l": "ibrary",
    "report ru": "n.perfk",
    "report run.perfk -v butt": "erfly",
    "report --view=effi": "ciency",
    "report --time 1:2 --by thr": "ead",
    "report --format js": "on",
    "report --format te": "xt",
    "diff -v mpis": "ites",
    "diff -v butt": "",
    "export --to perfe": "tto",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_a_tab_completes(shell, perfk_binary, tmp_path):
    require(shell)
    (tmp_path / "run.perfk").touch()
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/perfk").symlink_to(perfk_binary)
    (tmp_path / "bin/only-a-test-program").touch(0o755)
    command, setup = SHELLS[shell]
    # Control-A goes to the start of the completed line, to have it printed.
    lines = [f"perfk {typed}\t\x01>>completed echo " for typed in CASES]
    environment = {"PATH": f"{tmp_path}/bin:/usr/bin:/bin", "TERM": "xterm", "HOME": tmp_path}

    keyboard, terminal = pty.openpty()
    streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    with subprocess.Popen(["setsid", "-wc", *command], cwd=tmp_path, env=environment, **streams):
        os.close(terminal)
        with os.fdopen(keyboard, "r+b", buffering=0) as screen:
            screen.write("\n".join([setup, *lines, "echo the$?end", ""]).encode())
            shown = b""
            while b"the0end" not in shown:
                shown += screen.read(4096)

    completed = (tmp_path / "completed").read_text().splitlines()
    expected = [f"perfk {typed}{added}" for typed, added in CASES.items()]
    assert [re.sub("[=,]$", "", line) for line in completed] == expected
