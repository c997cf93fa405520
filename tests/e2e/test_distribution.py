"""The tarball, the Debian package and a fresh clone, each on a system that has nothing else.

The Debian systems are downloaded: see scripts/fresh-root. The clone is of the last commit.
"""

import csv
import os
import shutil
import subprocess

import pytest

from support import REPOSITORY
from support.machine import IN_MOUNT_NAMESPACE, needs, require
from support.perfk import HOST_STACK_SIZE, Perfk

pytestmark = [pytest.mark.stress, pytest.mark.timeout(3600), needs("bpf", "namespaces", "dpkg")]

INSTALL = "DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends"
RECORD_AS_USER = """
{install} sudo >&2
useradd --create-home tester
echo 'tester ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/tester
runuser tester -c 'cd && {perfk} record --sudo -F 997 -- /opt/split 1 >&2 &&
    {perfk} report -v functions --format csv'
"""


def run(*command, cwd=REPOSITORY):
    environment = {**os.environ, "MAKEFLAGS": ""}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def inside(root, script):
    return run("scripts/fresh-root", root, script)


def check_split(rows):
    totals = {row["function"]: float(row["total"]) for row in rows}
    shares = [totals[name] / totals["main"] for name in ("seventy", "twenty", "ten")]
    assert shares == pytest.approx([0.7, 0.2, 0.1], abs=0.05)


def check_recording(root, perfk):
    report = inside(root, RECORD_AS_USER.format(install=INSTALL, perfk=perfk))
    check_split(csv.DictReader(report.splitlines()))


@pytest.fixture(scope="module")
def minimal_debian(tmp_path_factory):
    require("debootstrap")
    root = tmp_path_factory.mktemp("debian") / "root"
    inside(root, "apt-get -qq update")
    yield root
    shutil.rmtree(root)


@pytest.fixture
def debian(minimal_debian, tmp_path, workload):
    root = tmp_path / "root"
    run("cp", "--archive", minimal_debian, root)
    shutil.copy(workload("split.c"), root / "opt")
    yield root
    shutil.rmtree(root)


@pytest.fixture(scope="module")
def tarball(module_perfk):
    build, directory = module_perfk.binary.parent, module_perfk.directory
    built = [f"--old-file={build / name}" for name in ("perfk", "libperfk.so.0")]
    # MAKE, since the sub-makes do not inherit --old-file.
    make = " ".join(["make", *built])
    run("make", "tarball", f"BUILD={build}", f"TARBALL_DIR={directory}", f"MAKE={make}")
    [archive] = directory.glob("perfk-*.tar.gz")
    return archive


def unpack(tarball, tree):
    tree.mkdir(parents=True)
    run("tar", "--extract", "--file", tarball, "--directory", tree, "--strip-components=1")
    return tree


@pytest.fixture
def bare(tarball, tmp_path):
    """The tarball's perfk, behind a link, in a root without even a libc."""
    root = tmp_path / "root"
    unpack(tarball, root / "a b:$c")
    for name in ("proc", "sys", "dev", "tmp"):
        (root / name).mkdir()
    (root / "perfk").symlink_to("a b:$c/bin/perfk")
    mounts = "for name in proc sys dev; do mount --rbind /$name $name; done"
    prefix = (*IN_MOUNT_NAMESPACE, "sh", "-ec", f'{mounts}; exec "$@"', "sh")
    with Perfk("/perfk", root, (*prefix, shutil.which("chroot"), ".")) as perfk:
        yield perfk


def recorded(bare, *words):
    bare.run("record", "--force", "-o", "/run.perfk", *words)
    return bare.open("/run.perfk")


@pytest.mark.parametrize("options", [(), ("--no-bpf", "--stack-size", HOST_STACK_SIZE)])
def test_the_tarball_records_without_any_library(bare, workload, options):
    shutil.copy(workload("split.c", "-static"), bare.directory)
    check_split(recorded(bare, *options, "-F", 997, "/split", 1).rows("functions"))


def test_the_tarball_starts_its_guardian(bare, workload):
    shutil.copy(workload("fpe/planted.c", "-static", "-lm"), bare.directory)
    recording = recorded(bare, "-e", "fpe=trap,overflow", "/planted", "kinds")
    rows = [row for row in recording.rows("fpe") if row["evidence"] == "trap"]
    assert sum(row["count"] for row in rows) == 7


def test_the_tarball_neither_changes_nor_heeds_the_environment(bare, workload):
    shutil.copy(workload("inherited.c", "-static"), bare.directory)
    for name in ("libc.so.6", "libglib-2.0.so.0", "libpcre2-8.so.0"):
        (bare.directory / "tmp" / name).write_text("not the library that perfk needs")
    environment = {"LD_LIBRARY_PATH": "/tmp", "PATH": os.environ["PATH"]}
    alone = bare.spawn("/inherited", "", "a b", env=environment).wait().stdout
    assert "variable LD_LIBRARY_PATH=/tmp" in alone
    assert bare.run("record", "/inherited", "", "a b", env=environment).stdout == alone


def test_the_tarball_has_a_licence_for_each_library(tarball, tmp_path):
    tree = unpack(tarball, tmp_path / "tree")
    libraries = [path.name for path in tree.glob("lib/perfk/**/*.so*")]
    licensed = [path.stem for path in tree.glob("share/doc/perfk/bundled/*.txt")]
    their_files = {os.path.basename(line) for line in run("dpkg", "-L", *licensed).splitlines()}
    assert "liblmdb.so.0" in libraries
    assert set(libraries) <= their_files


def test_the_tarball_serves_sudo_and_python(tarball, debian):
    unpack(tarball, debian / "opt/perfk")
    check_recording(debian, "/opt/perfk/bin/perfk")
    inside(debian, f"{INSTALL} python3")
    check_python(debian, "PYTHONPATH=/opt/perfk/lib/python")


def check_python(root, variables=""):
    script = 'import perfk; print(perfk.record(["/opt/split"]).view("functions")[0]["function"])'
    assert inside(root, f"{variables} python3 -c '{script}'").split()[-1] == "seventy"


@needs("lintian")
def test_the_debian_package(debian, tmp_path):
    run("make", "deb", f"BUILD={tmp_path}")
    [package] = tmp_path.glob("perfk_*.deb")
    run("lintian", "--fail-on", "error,warning", package)
    shutil.copy(package, debian / "opt/perfk.deb")
    inside(debian, f"{INSTALL} /opt/perfk.deb")
    check_recording(debian, "perfk")
    inside(debian, f"{INSTALL} python3")
    check_python(debian)

    settings = inside(debian, "dpkg-query --show --showformat '${Conffiles}' perfk").split()[::2]
    assert settings == ["/etc/default/perfk", "/etc/perfk/slurm.conf"]
    assert (debian / "lib/systemd/system/perfk.service").is_file()
    assert not list(debian.glob("etc/systemd/**/perfk.service"))
    inside(debian, "apt-get -qq purge -y perfk")
    assert inside(debian, "find /etc /usr -name '*perfk*'") == ""


@needs("git")
def test_the_readmes_commands_in_a_fresh_clone(debian):
    run("git", "clone", "--bare", f"file://{REPOSITORY}", debian / "opt/perfk.git")
    inside(debian, f"{INSTALL} git make && git clone file:///opt/perfk.git")
    assert "PairLJCut::compute" in inside(debian, "make -C perfk demo")
    inside(debian, "make -C perfk install && mv perfk elsewhere")
    check_recording(debian, "perfk")
    some = "test_install.py tests/e2e/test_unit.py"
    assert " 0 failed" in inside(debian, f"make -C elsewhere test PYTEST_FLAGS='tests/e2e/{some}'")
