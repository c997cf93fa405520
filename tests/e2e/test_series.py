"""record --rotate and --keep, and reports by user, job and cgroup."""

import itertools
import os
import pwd
import resource
import shutil
import signal

import pytest

from support import REPOSITORY
from support.machine import IN_PID_NAMESPACE, needs, wait_until
from support.perfk import HOST_RATE
from support.truth import start_waiting

OLD_NAME = "x.20010101T0000{:02}Z.perfk"


def files_of(perfk, pattern="x.*.perfk"):
    return sorted((perfk.directory / "series").glob(pattern))


def start_series(perfk, target, *options, output="series/x.perfk", **keywords):
    (perfk.directory / "series").mkdir(exist_ok=True)
    words = ("-p", target.pid, "--rotate", "1s", "--no-source", "-o", output, *options)
    return perfk.start("record", *words, **keywords)


def await_closed(series, count):
    series.wait_until(lambda: series.stderr.count("recorded ") >= count, "files were closed")


def stop(series):
    series.send_signal(signal.SIGTERM)
    return series.wait()


@needs("bpf")
def test_samples_are_shared_out_exactly(perfk, workload):
    target = start_waiting(perfk, workload("split.c"), 2.5, "wait")
    series = start_series(perfk, target, "-F", HOST_RATE, "-e", "cpu=cpu-clock")
    series.wait_until(lambda: len(files_of(perfk)) > 1, "the first file was under way")
    target.close_input()
    series.wait()

    facts = [perfk.open(path).facts() for path in files_of(perfk)]
    assert len(facts) >= 3
    for earlier, later in itertools.pairwise(facts[:-1]):
        elapsed = (int(later["clock_zero"]) - int(earlier["clock_zero"])) / 1e9
        assert float(earlier["duration"]) == pytest.approx(elapsed, abs=1e-6)
        assert earlier["outcome"] == "the next file took over"
    whole = perfk.open("series")
    assert whole.totals()["main"] == pytest.approx(2.5, rel=0.06)
    assert [row["thread"] for row in whole.rows("threads") if row["total"]] == [target.pid]
    assert not any(perfk.open(path).losses()["rotation_gap"] for path in files_of(perfk)[:-1])


@needs("bpf")
def test_sums_take_turns_and_the_gaps_are_told(perfk):
    script = 'echo ready; read -r _; for n in $(seq 150); do echo "$n" >>log; sleep 0.01; done'
    target = start_waiting(perfk, "bash", "-c", script)
    series = start_series(perfk, target, "-e", "io")
    await_closed(series, 1)
    target.close_input()
    series.wait()

    whole = perfk.open("series")
    writes = whole.sums("path", "writes", "files")[str(perfk.directory / "log")]
    gap, cuts = whole.losses()["rotation_gap"], len(files_of(perfk)) - 1
    assert gap > 0
    assert 150 - cuts - gap / 0.01 <= writes <= 150
    files_of(perfk)[1].rename(perfk.directory / "second.perfk")
    missing = float(perfk.open("second.perfk").facts()["duration"])
    assert perfk.open("series").losses()["series_gap"] == pytest.approx(missing, abs=1e-5)


@needs("bpf")
def test_keep_deletes_its_own_files_alone(perfk):
    target = perfk.spawn("sleep", "infinity")
    directory = perfk.directory / "series"
    start_series(perfk, target, "-d", 0.1).wait()
    start_series(perfk, target, "-d", 0.1, output="series/y.perfk").wait()
    (earlier,) = files_of(perfk)
    others = [directory / OLD_NAME.format(second) for second in range(5)]
    shutil.copy(earlier, perfk.directory / "linked.perfk")
    others[0].symlink_to(perfk.directory / "linked.perfk")
    others[1].write_text("notes")
    files_of(perfk, "y.*")[0].rename(others[2])
    perfk.run("record", "-q", "-p", target.pid, "-d", 0.1, "-o", others[3])
    os.chown(shutil.copy(earlier, others[4]), 1, 1)
    others.append(shutil.copy(earlier, directory / "x.saved.perfk"))

    series = start_series(perfk, target, "--keep", 2)
    await_closed(series, 2)
    lines = stop(series).stderr.splitlines()
    closed = [perfk.directory / line.split()[2] for line in lines if " recorded " in line]
    assert len(closed) >= 3
    assert files_of(perfk) == sorted(others + closed[-2:])
    assert (perfk.directory / "linked.perfk").exists()


@needs("bpf")
@pytest.mark.parametrize("victim", ["parent", "recorder"])
def test_a_kill_leaves_files_that_open(perfk, victim):
    series = start_series(perfk, perfk.spawn("sleep", "infinity"), "--rotate", "1h")
    series.wait_until(lambda: files_of(perfk), "it began")
    path = files_of(perfk)[0]
    wait_until(lambda: perfk.run("report", path, status=None).returncode == 0, "a commit")
    (recorder,) = set(series.members()) - {series.pid}
    os.kill(series.pid if victim == "parent" else recorder, signal.SIGKILL)
    if victim == "parent":
        wait_until(lambda: "outcome" in perfk.open(path).facts(), "the file was closed")
        assert "its parent was killed" in perfk.open(path).facts()["outcome"]
    else:
        assert "was killed by signal 9" in series.wait(1).stderr
        assert "interrupted" in perfk.open(path).complaints()


@needs("bpf")
def test_a_series_that_cannot_write_fails_and_deletes_nothing(perfk):
    target = perfk.spawn("sleep", "infinity")
    for _ in range(2):
        start_series(perfk, target, "-d", 0.1).wait()
    before = files_of(perfk)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    assert "series/x." in start_series(perfk, target, "--keep", 1, preexec_fn=limit).wait(1).stderr
    assert files_of(perfk) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--rotate 10m true", "name it with -p or -G"),
        ("--rotate 500ms -p 1", "from 1s to a year"),
        ("--rotate soon -p 1", "such as 90, 30s, 10m or 1h"),
        ("--keep 3 -p 1", "add --rotate"),
        ("--rotate 1h --keep 0 -p 1", "a number of files from 1"),
        ("--rotate 1H --sudo -p 1", "sudo perfk record"),
    ],
)
def test_wrong_options(perfk, options, message):
    assert message in perfk.run("record", *options.split(), status=2).stderr


@needs("bpf", "cgroups", "namespaces")
def test_who_used_the_node(perfk, workload, cgroup):
    """No task makes an exec after its move, and those of job 12 are gone before /proc is read."""
    for name in ("job_7", "job_12"):
        (cgroup / name).mkdir()
    script = """
        "$0" record -q -a -F 997 --no-source -o node.perfk & recorder=$!
        until "$0" report node.perfk -v threads --format csv 2>&1 | grep -q ,perfk,; do :; done
        SLURM_JOB_ID=1 "$1" "$2/job_7" 1 0 0.6
        for _ in $(seq 20); do "$1" "$2/job_12" 1 0 0.015; done
        SLURM_JOB_ID=99 "$1" "$2/step" 54321 1.2 0.1
        kill $recorder; wait $recorder"""
    program = workload("job_step.c")
    perfk.spawn(*IN_PID_NAMESPACE, "bash", "-ec", script, perfk.binary, program, cgroup).wait()
    node, user = perfk.open("node.perfk"), pwd.getpwuid(1).pw_name

    usage = {(row["user"], row["job"]): row for row in node.rows("usage")}
    assert usage[user, "7"]["total"] == pytest.approx(0.6, rel=0.15)
    assert usage[user, "12"]["total"] == pytest.approx(0.3, rel=0.3)
    assert usage["54321", "99"]["total"] == pytest.approx(1.3, rel=0.15)
    assert (usage[user, "12"]["processes"], usage[user, "7"]["mostly"]) == (20, program.name[:15])
    assert node.losses()["moved_processes"] == 1
    jobs = list(node.sums("job", "self", "functions", "--by", "job"))
    assert jobs[-4:-1] == ["7", "12", "99"]
    assert not jobs[-1]
    cgroups = node.sums("cgroup", "total", "usage", "--by", "cgroup")
    assert cgroups[f"/{cgroup.name}/job_7"] == usage[user, "7"]["total"]
    assert f"{user}  " in node.text().split("Usage")[1]
    assert "lacks the names" in perfk.run("report", node, "--by", "user").stderr
    changes = perfk.run("diff", node, node, "--by", "user", "--format", "csv").stdout
    assert {user, "root", "54321"} <= {line.split(",")[0] for line in changes.splitlines()}


def test_a_file_without_users_says_so(perfk):
    (perfk.directory / "stacks.folded").write_text("main;solve 3\n")
    imported = perfk.run("report", "stacks.folded", "-v", "functions", "--by", "user")
    assert "unknown user" in imported.stdout
    assert "tells the user of none" in imported.stderr


def run_in_guest(perfk, script, *files):
    """The script finds perfk and the files in its directory, which is the test's."""
    shutil.copy(perfk.binary, perfk.directory / "perfk")
    for file in files:
        shutil.copy(REPOSITORY / file, perfk.directory)
    guest = perfk.spawn(REPOSITORY / "tests/guest/run", "-c", 1, "-t", 2400, script)
    guest.close_input()
    if guest.wait(None, 2900).returncode == 77:
        pytest.skip(f"needs a guest: {guest.stderr}")
    assert guest.returncode == 0, guest.stdout
    return guest.stdout


@pytest.mark.stress
@pytest.mark.timeout(3000)
@needs("/lib/systemd/systemd")
def test_the_service_records_a_job_and_comes_back_after_a_kill(perfk, workload):
    program = workload("job_step.c")
    script = f"./service perfk perfk.service {program.name}"
    output = run_in_guest(perfk, script, "tests/guest/service", "systemd/perfk.service", program)
    assert set(output.split()) == {
        *("Result=success", "ExecMainStatus=0", "ActiveState=inactive", "mode=700")
    }
    whole = perfk.open("series")
    (job,) = [row for row in whole.rows("usage") if row["job"] == "7"]
    assert (job["user"], job["mostly"]) == (pwd.getpwuid(1).pw_name, "job_step")
    assert whole.folded().through("__libc_start_main")
    assert whole.losses()["series_gap"] > 1


@pytest.mark.stress
@pytest.mark.timeout(3000)
def test_memory_stays_flat_under_twenty_minutes_of_churn(perfk):
    script = """
        here=$PWD; cp perfk churn.sh /tmp; cd /tmp; mkdir series
        PATH=/tmp:$PATH CGROUPS=/sys/fs/cgroup churn.sh 1200 -F 19 --no-source \
            --rotate 2m --keep 3 -o series/x.perfk >"$here/memory" && cp -r series "$here" """
    run_in_guest(perfk, script, "tests/workloads/churn.sh")

    lines = (perfk.directory / "memory").read_text().splitlines()
    rows = [[int(word) for word in line.split()] for line in lines]
    rows = [row for row in rows if row[4:]]  # The first recorder may not have started yet.
    print("\nminute, processes, parent's kB and descriptors, most of any recorder, most kB of all")
    minutes = []
    for minute, group in itertools.groupby(rows, lambda row: min(row[0] // 60, 19)):
        seen = list(group)
        columns = [(r[1], r[2], r[3], max(r[4::2]), max(r[5::2]), sum(r[2::2])) for r in seen]
        minutes.append([max(column) for column in zip(*columns, strict=True)])
        print(minute + 1, *minutes[-1])
    early, late = ([max(c) for c in zip(*m, strict=True)] for m in (minutes[:10], minutes[10:]))
    assert late[0] > 1.5 * early[0]
    assert late[1] <= early[1] + 1024
    assert late[2] <= early[2] + 1
    assert late[3] <= 1.15 * early[3]
    assert late[4] <= 1.5 * early[4]
    assert len(files_of(perfk)) == 3
    assert not {"series_gap", "rotation_gap"} & set(+perfk.open("series").losses())
