"""The tutorial's commands run as they are written, and show what it says they do."""

import os
import re

import pytest

from support import REPOSITORY
from support.machine import needs

pytestmark = needs("bpf", "lmp")

PAGE = (REPOSITORY / "docs/tutorial.md").read_text()
# A block of commands, and the excerpt of its output if one follows.
STEPS = re.findall(r"(?ms)^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", PAGE)
LISTS = "LAMMPS_NS::NPairHalfBinAtomonlyNewton::build"
FORCES = "LAMMPS_NS::PairLJCut::compute"


def words_of(line):
    """A line of a report, without what differs from run to run."""
    return [word for word in re.findall(r"[A-Za-z][\w:.]*", line) if word not in {"s", "ms"}]


def is_shown(line, output):
    """Whether a line of the output has these words, in this order."""
    rows = (iter(words_of(row)) for row in output.splitlines())
    return any(all(word in row for word in words_of(line)) for row in rows)


def last_step(log):
    return re.search(r"(?m)^ +200 .*", log.read_text())[0].split()


def test_the_bottleneck_is_found_and_its_removal_confirmed(perfk):
    environment = {"PATH": f"{perfk.binary.parent}:{os.environ['PATH']}", "COLUMNS": 160}
    assert len(STEPS) == PAGE.count("```sh")
    assert sum(bool(excerpt) for _, excerpt in STEPS) == PAGE.count("```text")
    for commands, excerpt in STEPS:
        shell = perfk.spawn("sh", "-ec", commands, env=environment)
        shell.close_input()
        output = shell.wait(0, 300).stdout
        assert [line for line in excerpt.splitlines() if not is_shown(line, output)] == [], output

    before, after = perfk.open("before.perfk"), perfk.open("after.perfk")
    assert before.selves().most_common(1)[0][0] == LISTS
    assert after.selves()[LISTS] < min(before.selves()[LISTS] / 4, after.selves()[FORCES])

    log = perfk.directory / "before.log"
    share_by_lammps = float(re.search(r"(?m)^Neigh .*\| *(\S+)$", log.read_text())[1]) / 100
    in_steps = before.totals("--function", "Verlet::run")
    share = in_steps["LAMMPS_NS::Neighbor::build"] / in_steps["LAMMPS_NS::Verlet::run"]
    assert share == pytest.approx(share_by_lammps, abs=0.12)
    assert last_step(log) == last_step(perfk.directory / "after.log")
    assert (perfk.directory / "change.html").stat().st_size > 0
