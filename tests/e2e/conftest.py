"""Fixtures and markers of the end-to-end tests.

PERFK            the binary under test; build/perfk by default
PERFK_SANITIZED  a build with sanitizers, on which tests marked `sanitized` run again
PERFK_UNIT_DIR   the unit tests' binaries; build/tests/unit by default
"""

import contextlib
import functools
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import REPOSITORY, machine  # noqa: E402
from support.compiler import Compiler  # noqa: E402
from support.guest import KERNELS, Guest, kernel_of, step_of  # noqa: E402
from support.perfk import HOST_STACK_SIZE, Perfk  # noqa: E402

# Modules that compare no times or numbers of samples, and so can share the machine.
UNTIMED = tuple(
    f"test_{name}"
    for name in (
        *("unit", "install", "packaging", "python", "doctor", "counter_names", "viewer"),
        *("cubex", "tau", "samples", "derived", "export", "flow", "sequence", "wildcards"),
        *("check", "io.py", "mpi.py", "record_command", "architecture", "completion"),
        "corruption",
    )
)


def pytest_sessionstart():
    """A shell ignores these in what it starts in the background, and so would every target."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGQUIT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def pytest_generate_tests(metafunc):
    if (
        os.environ.get("PERFK_SANITIZED")
        and metafunc.definition.get_closest_marker("sanitized")
        and "perfk_binary" in metafunc.fixturenames
    ):
        variables = ["PERFK", "PERFK_SANITIZED"]
        metafunc.parametrize("perfk_binary", variables, ids=["plain", "sanitized"], indirect=True)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The guests take longest, and come first. Timed tests come last, on one worker."""
    on_host = [item for item in items if not kernel_of(item)]
    untimed = [item for item in on_host if item.path.name.startswith(UNTIMED)]
    timed = [item for item in on_host if not item.path.name.startswith(UNTIMED)]
    for item in untimed:
        item.add_marker(pytest.mark.xdist_group(item.path.stem))
    for item in timed:
        item.add_marker(pytest.mark.xdist_group("timed"))
    in_guests = [
        item for item in items if step_of(item) and kernel_of(item) in step_of(item).kernels
    ]
    for item in in_guests:
        item.add_marker(pytest.mark.xdist_group(kernel_of(item)))
        item.add_marker(pytest.mark.timeout(0))  # Each script has a limit of its own.
    items[:] = in_guests + untimed + timed


def attempt_of(item):
    return getattr(item, "execution_count", 1)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """A rerun makes its module's recordings anew, or it would only read the stalled run again."""
    if attempt_of(item) == 1:
        return
    for *_, fixture in item._fixtureinfo.name2fixturedefs.values():
        if fixture.scope == "module":
            fixture.finish(item._request)


def binary_named_by(variable):
    binary = Path(os.environ.get(variable) or REPOSITORY / "build/perfk").resolve()
    assert binary.is_file(), f"{binary} does not exist: run make, or set {variable}"
    return binary


@contextlib.contextmanager
def public_directory():
    # pytest's own temporary directories are closed to other users.
    with tempfile.TemporaryDirectory(prefix="perfk-test-") as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture
def perfk_binary(request):
    return binary_named_by(getattr(request, "param", "PERFK"))


@pytest.fixture
def perfk(perfk_binary, tmp_path):
    """perfk, run in tmp_path."""
    with Perfk(perfk_binary, tmp_path) as runner:
        yield runner


@pytest.fixture(scope="module")
def module_perfk(tmp_path_factory):
    """perfk, for recordings that a module's tests share."""
    with Perfk(binary_named_by("PERFK"), tmp_path_factory.mktemp("module")) as runner:
        yield runner


@pytest.fixture(scope="session")
def browser():
    """One Chromium for all tests: see support.browser.Page."""
    machine.require("chromium", "chromedriver")
    pytest.importorskip("selenium")
    from support.browser import chromium

    with chromium() as driver:
        yield driver


@pytest.fixture
def public_path():
    """A directory that any user may read."""
    with public_directory() as directory:
        yield directory


@pytest.fixture
def unprivileged(perfk_binary, public_path):
    """perfk, run by a user without privileges in a directory of that user's."""
    prefix = ()
    if os.geteuid() == 0:
        machine.require("setpriv")
        prefix = machine.AS_UNPRIVILEGED
        os.chown(public_path, machine.UNPRIVILEGED_ID, machine.UNPRIVILEGED_ID)
    binary = shutil.copy(perfk_binary, public_path / "perfk")
    Path(binary).chmod(0o755)
    with Perfk(binary, public_path, prefix, ("--stack-size", HOST_STACK_SIZE)) as runner:
        yield runner


@pytest.fixture
def cgroup():
    """A new cgroup with one below it, named `step`."""
    job = machine.cgroup_root() / f"perfk-test-{os.getpid()}"
    (job / "step").mkdir(parents=True)
    yield job
    for directory in [*filter(os.path.isdir, job.iterdir()), job]:
        members = directory / "cgroup.procs"
        for pid in members.read_text().split():
            os.kill(int(pid), signal.SIGKILL)
        machine.wait_until(lambda members=members: not members.read_text(), "an empty cgroup")
        directory.rmdir()


@pytest.fixture(scope="session")
def workload():
    """workload("split.c", "-O0", compiler="clang") is the path of that program."""
    with public_directory() as directory:
        yield Compiler(directory)


@pytest.fixture(scope="session")
def unit_directory():
    return Path(os.environ.get("PERFK_UNIT_DIR") or REPOSITORY / "build/tests/unit").resolve()


@pytest.fixture(scope="session")
def booted(request, workload):
    """booted("6.1") is the Guest that ran the scripts of all the selected tests on that kernel."""
    with public_directory() as directory, Perfk(binary_named_by("PERFK"), directory) as runner:

        @functools.cache
        def boot(kernel):
            steps = [step_of(item) for item in request.session.items if kernel_of(item) == kernel]
            return Guest(kernel, steps, runner, workload)

        yield boot


@pytest.fixture(params=KERNELS)
def guest(request, booted, workload):
    """The Outcome, on each kernel, of the script in the test's `in_guest` mark."""
    step = step_of(request.node)
    if attempt_of(request.node) == 1:
        yield booted(request.param).outcome(step)
        return
    with public_directory() as directory, Perfk(binary_named_by("PERFK"), directory) as runner:
        yield Guest(request.param, [step], runner, workload).outcome(step)
