"""Runs tests' scripts as root under other kernels, all in one boot of each.

    @in_guest("perfk record -- split 2", split=["split.c", "-O0"])
    def test_split(guest):
        assert guest.recording().folded()

The script runs under `bash -e` in an empty directory, and may call what tests/guest/steps defines.
"""

import shlex
import shutil
from dataclasses import dataclass

import pytest

from support import REPOSITORY

KERNELS = ("6.1", "6.12")

_UNAVAILABLE = 77
_STEP_SECONDS = 300
_FETCH_SECONDS = 600


@dataclass(frozen=True)
class Step:
    script: str
    kernels: tuple
    programs: tuple


def in_guest(script, kernels=KERNELS, **programs):
    """A mark for tests that use the `guest` fixture. Tests with equal marks share one run.

    Each further keyword puts a program on the PATH: its value is the arguments of `workload`.
    """
    recipes = tuple((name, tuple(recipe)) for name, recipe in programs.items())
    return pytest.mark.guest(Step(script, tuple(kernels), recipes))


def step_of(item):
    marker = item.get_closest_marker("guest")
    return marker and marker.args[0]


def kernel_of(item):
    """The kernel that a test asks for, or None for a test on the host."""
    return item.callspec.params["guest"] if step_of(item) else None


class Outcome:
    """What a script left. `directory` has the files from its own directory."""

    def __init__(self, kernel, perfk, place):
        self.kernel = kernel
        self.directory = place / "files"
        self._perfk = perfk
        self._place = place

    def output(self, status=0):
        """What the script wrote to both streams, after checking its exit status."""
        log = (self._place / "log").read_text(errors="replace")
        assert int((self._place / "status").read_text()) == status, log
        return log

    def recording(self, name="recording.perfk"):
        """A recording by a script that succeeded."""
        self.output()
        return self._perfk.open(self.directory / name)


class Guest:
    """One boot of a kernel, which runs the steps one after another.

    `options` are for tests/guest/run. Another machine needs its own `workload` and `binary`.
    """

    def __init__(self, kernel, steps, perfk, workload, options=(), binary=None):
        self._options = options
        self._kernel = kernel
        self._perfk = perfk
        self._shared = perfk.directory / kernel
        self._places = {}
        self._unbuilt = {}
        (self._shared / "steps").mkdir(parents=True)
        shutil.copy(binary or perfk.binary, self._shared / "perfk")
        for step in dict.fromkeys(steps):
            try:
                self._add(step, workload)
            except (AssertionError, pytest.skip.Exception) as reason:
                self._unbuilt[step] = reason
        self._runner = self._boot()

    def _add(self, step, workload):
        programs = {name: workload(*recipe) for name, recipe in step.programs}
        place = self._shared / "steps" / f"{len(self._places):04}"
        (place / "bin").mkdir(parents=True)
        (place / "script").write_text(step.script)
        for name, program in programs.items():
            shutil.copy(program, place / "bin" / name)
        self._places[step] = place

    def _boot(self):
        seconds = _STEP_SECONDS * (1 + len(self._places))
        command = shlex.join(["tests/guest/steps", str(self._shared), str(_STEP_SECONDS)])
        options = ["-k", self._kernel, "-t", seconds, "-s", self._shared, *self._options]
        runner = self._perfk.spawn("tests/guest/run", *options, command, cwd=REPOSITORY)
        runner.close_input()
        return runner.wait(None, seconds + _FETCH_SECONDS)

    def outcome(self, step):
        if self._runner.returncode == _UNAVAILABLE:
            pytest.skip(f"needs a guest with Linux {self._kernel}: {self._runner.stderr.strip()}")
        if step in self._unbuilt:
            raise self._unbuilt[step]
        assert self._runner.returncode == 0, f"{self._runner}\n{self._runner.stdout}"
        return Outcome(self._kernel, self._perfk, self._places[step])
