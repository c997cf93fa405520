"""The io experiment and its views, against planted I/O and against strace."""

import os
import re
import signal
import sys
from collections import Counter, defaultdict

import pytest

from support.compiler import WORKLOADS
from support.guest import in_guest
from support.machine import IN_PID_NAMESPACE, needs
from support.truth import about, record_attached, start_waiting

PLANTED = "io/planted.c"
SUMS, TRACE = ["-e", "io"], ["-e", "io", "--trace"]
both_modes = pytest.mark.parametrize("mode", [SUMS, TRACE], ids=["sums", "trace"])
pytestmark = needs("bpf")

ODD_NAME = 'odd "a",b\n\x1b[31m\\\ufffd'
SIZE_COLUMNS = ["size_0", "size_256", "size_4k", "size_64k", "size_1m", "size_16m"]

# Reads, their bytes, writes and their bytes, by the case of planted.c that makes them.
TRANSFERS = {
    "dup2": {"dup-first": (0, 0, 2, 320), "dup-second": (0, 0, 1, 1)},
    "reuse": {"reused": (0, 0, 1, 7)},
    "fork-and-exec": {"inherited": (0, 0, 3, 321)},
    "relative": {
        "sub/by-dirfd": (0, 0, 1, 11),
        "sub/relative": (0, 0, 1, 12),
        "dotted": (0, 0, 1, 13),
        "sub/target": (0, 0, 1, 14),
    },
    "rename": {"old-name": (0, 0, 1, 1), "new-name": (0, 0, 1, 20)},
    "unlink": {"unlinked": (0, 0, 2, 21)},
    "hostile-name": {ODD_NAME: (0, 0, 1, 15)},
    "copies": {
        "copy-source": (3, 7000, 1, 7000),
        "by-sendfile": (0, 0, 1, 1000),
        "by-range": (0, 0, 1, 2000),
        "by-splice": (0, 0, 1, 4000),
    },
    "vector-and-positional": {"forms": (3, 65, 4, 95)},
    "threads": {"threaded": (0, 0, 150, 30000)},
}


def transfers(row):
    return row["reads"], row["read_bytes"], row["writes"], row["write_bytes"]


def rows_below(directory, rows):
    """The rows for paths below the directory, each with `name`, its path from there."""
    prefix = f"{directory}/"
    below = [row for row in rows if (row["path"] or "").startswith(prefix)]
    return [{**row, "name": row["path"].removeprefix(prefix)} for row in below]


def files_of(recording, *options, directory=None):
    rows = rows_below(directory or recording.path.parent, recording.rows("files", *options))
    files = {row["name"]: row for row in rows}
    assert len(files) == len(rows)
    return files


def events_on(recording, name, *options):
    events = rows_below(recording.path.parent, recording.rows("events", *options))
    return [event for event in events if event["name"] == name]


def assert_transfers(files, expected):
    assert {name: transfers(files[name]) for name in expected if name in files} == expected


def line_of(function):
    lines = (WORKLOADS / PLANTED).read_text().splitlines()
    return 1 + next(at for at, line in enumerate(lines) if f"the line of {function} " in line)


@pytest.fixture(scope="module")
def recordings(module_perfk, workload):
    made = {}
    for name, mode in {"sums": SUMS, "trace": TRACE}.items():
        directory = module_perfk.directory / name
        directory.mkdir()
        command = [workload(PLANTED), "everything"]
        made[name] = module_perfk.record(*command, options=mode, output=f"{name}/r", cwd=directory)
    return made


@pytest.fixture(params=["sums", "trace"])
def planted(request, recordings):
    return recordings[request.param]


@pytest.fixture
def traced(recordings):
    return recordings["trace"]


@pytest.mark.parametrize("case", TRANSFERS)
def test_bytes_go_to_the_file_really_used(planted, case):
    assert_transfers(files_of(planted), TRANSFERS[case])


def test_bytes_count_once_and_nothing_is_lost(planted):
    rows = planted.rows("files")
    for column, metric in [("write_bytes",) * 2, ("read_bytes",) * 2, ("calls", "io_calls")]:
        assert sum(row[column] for row in rows) == planted.selves("-m", metric).total()
    assert sum(row["seconds"] for row in rows) == pytest.approx(planted.selves().total())
    assert not +planted.losses()


def test_bytes_go_to_the_process_and_thread_that_wrote_them(planted):
    def written(group, name):
        rows = rows_below(planted.path.parent, planted.rows("files", "--by", group))
        return sorted(filter(None, (row["write_bytes"] for row in rows if row["name"] == name)))

    assert written("process", "inherited") == [1, 20, 300]
    assert written("thread", "threaded") == [5000, 10000, 15000]
    assert files_of(planted)["inherited"]["processes"] == 3


def test_calls_and_errors(planted):
    files = files_of(planted)
    counts = {name: (files[name]["calls"], files[name]["errors"]) for name in files}
    assert counts["forms"] == (14, 0)
    assert counts["missing"] == (3, 3)
    assert counts["read-only"] == (2, 1)
    assert files["read-only"]["write_bytes"] == 0
    assert [row["errors"] for row in planted.rows("files") if not row["path"]] == [1]


def test_pipes_and_sockets_stand_apart(planted):
    moved = Counter(
        (row["kind"], row["read_bytes"], row["write_bytes"])
        for row in planted.rows("files")
        if re.fullmatch(r"(pipe|socket):\[\d+\]", row["path"] or "")
    )
    expected = [("pipe", 1234, 1234), ("pipe", 4000, 4000), ("socket", 2345, 0)]
    assert moved == Counter([*expected, ("socket", 0, 2345)])
    files, channels = planted.text("-v", "files", "-n", 0).split("Pipes, sockets, devices")
    assert "pipe:[" not in files
    assert "pipe:[" in channels
    assert "/forward" not in channels


def test_sequential_share(planted):
    files = files_of(planted)
    shares = {name: files[name]["sequential"] for name in ("forward", "backward", "half")}
    assert shares == {"forward": 1, "backward": 0, "half": 0.5}


def test_size_histogram_and_bandwidth(planted):
    row = files_of(planted)["sized"]
    assert [row[column] for column in SIZE_COLUMNS] == [2, 2, 3, 1, 1, 1]
    assert row["bandwidth"] == pytest.approx(row["write_bytes"] / row["seconds"])


def test_a_copys_source_has_no_bandwidth_from_the_copy(planted):
    row = files_of(planted)["copy-source"]
    assert row["bandwidth"] == pytest.approx(7000 / row["seconds"], rel=1e-3)


def test_call_paths_and_lines(planted):
    stacks = planted.folded("-m", "write_bytes")
    assert stacks.through("main", "everything", "save_state", "save").total() == 3000
    assert stacks.through("everything", "save_log").total() == 70
    assert not stacks.truncated()
    source = planted.rows("source", "-m", "write_bytes", "--function", "save")
    assert {row["line"]: row["total"] for row in source if row["total"]} == {line_of("save"): 3000}
    assert list(files_of(planted, "--function", "save_log")) == ["log"]


@pytest.mark.parametrize("view", ["files", "events", "summary"])
def test_text_fits_80_columns_and_names_stay_text(traced, view):
    options = ["report", traced.path, "-v", view, "-n", 0]
    text = traced.perfk.run(*options, env={"COLUMNS": 80}).stdout
    assert max(map(len, text.splitlines())) <= 80
    assert "\x1b" not in text
    assert r"\x1b[31m" in traced.perfk.run(*options, env={"COLUMNS": 500}).stdout


def test_csv_keeps_a_hostile_name(planted):
    assert f"{planted.path.parent}/{ODD_NAME}" in [row["path"] for row in planted.csv_rows("files")]


def test_a_metric_orders_the_files_and_text_draws_their_sizes(planted):
    assert planted.rows("files", "-m", "write_bytes")[0]["path"].endswith("/sized")
    options = ["report", planted.path, "-v", "files", "-m", "write_bytes"]
    text = planted.perfk.run(*options, env={"LC_ALL": "C.UTF-8"}).stdout
    assert re.search(r"/sized +10 +▆▆█▃▃▃ +100%", text)


def test_the_summaries_show_a_few_files(planted):
    for text in (planted.text(), planted.process.stderr):
        table = text.split("Files by io_time")[1].split("\n\n")[0]
        assert table.count("/") >= 1 and len(table.splitlines()) <= 8


def test_a_trace_has_each_calls_offset_size_and_result(traced):
    calls = [
        (event["function"], event["offset"], event["size"], event["result"])
        for event in events_on(traced, "forms")
        if event["read_bytes"] or event["write_bytes"]
    ]
    assert calls == [
        ("writev", 0, 30, 30),
        ("pwrite64", 100, 5, 5),
        ("pwritev", 200, 30, 30),
        ("pwritev2", 300, 30, 30),
        ("readv", 0, 30, 30),
        ("pread64", 325, 50, 5),
        ("preadv", 200, 30, 30),
    ]


def test_events_are_in_time_order_and_agree_with_the_sums(traced, recordings):
    events = traced.rows("events")
    times = [event["time"] for event in events]
    assert times == sorted(times)
    assert len({event["thread"] for event in events}) == 6
    calls = sum(event["duration"] is not None for event in events)
    assert calls == recordings["sums"].selves("-m", "io_calls").total()
    assert traced.rows("events", "-n", 7) == events[:7]
    assert "more rows follow" in traced.text("-v", "events")
    assert "more rows" not in traced.text("-v", "events", "-n", len(events))


def test_events_name_their_caller_outside_the_c_library(traced):
    for name, function in [("state", "save"), ("log", "save_log")]:
        (event,) = [event for event in events_on(traced, name) if event["function"] == "write"]
        assert (event["caller"], event["line"]) == (function, line_of(function))
        assert event["file"].endswith("planted.c")
        # With this, the C library overwrites whatever is freed too early.
        spoiling = {"GLIBC_TUNABLES": "glibc.malloc.perturb=85:glibc.malloc.tcache_count=0"}
        options = ["-v", "events", "--function", function]
        text = traced.perfk.run("report", traced, *options, env=spoiling).stdout
        assert f" {function}:{line_of(function)} " in text


def test_events_name_errors(traced):
    outcomes = [(event["result"], event["error"]) for event in events_on(traced, "missing")]
    assert outcomes == [(-2, "ENOENT")] * 3
    assert traced.text("-v", "events", "--function", "errors").count("ENOENT") == 3


def test_events_by_thread(traced):
    events = events_on(traced, "threaded", "--by", "thread", "--function", "worker")
    assert list(Counter(event["thread"] for event in events).values()) == [50, 50, 50]


@pytest.mark.stress
def test_a_long_trace_is_listed_in_flat_memory(perfk, workload):
    def listed(count, form):
        recording = perfk.record(workload(PLANTED), "many", count, options=TRACE)
        script = '(ulimit -d 40000; "$0" report "$1" -v events -n 0 --format $2) | grep -c pwrite'
        return int(perfk.spawn("sh", "-c", script, perfk.binary, recording, form).wait().stdout)

    # Held at once, the rows of the first would take 50 MB.
    assert listed(150_000, "csv") == 150_000
    assert listed(2500, "json") == listed(2500, "text") == 2500


def test_views_say_what_would_fill_them(perfk, recordings):
    without_io = perfk.record("true")
    assert "-e io" in perfk.run("report", without_io, "-v", "files").stderr
    assert without_io.rows("files") == []
    assert "--trace" in perfk.run("report", recordings["sums"], "-v", "events").stderr
    assert recordings["sums"].rows("events") == []


def test_what_is_not_seen_is_said(perfk, workload):
    recording = perfk.record(workload(PLANTED), "mapped", options=SUMS)
    assert files_of(recording)["mapped"]["write_bytes"] == 0
    assert recording.losses()["unseen_mmap"] == 1
    notes = perfk.run("report", recording, "-v", "files").stderr
    assert "io_uring" in notes
    assert f"{perfk.directory}/mapped" in notes


def test_a_mapped_file_whose_name_is_not_utf_8(perfk):
    (perfk.directory / os.fsdecode(b"caf\xe9")).write_text("bytes")
    script = r"import mmap; file = open(b'caf\xe9', 'r+'); mmap.mmap(file.fileno(), 0)"
    recording = perfk.record(sys.executable, "-c", script, options=SUMS)
    assert recording.facts()["state"] == "finished"
    assert recording.losses()["unseen_mmap"] == 1


@both_modes
def test_time_in_a_call_beside_cpu_time(perfk, workload, mode):
    recording = perfk.record(workload(PLANTED), "slow", options=[*mode, "-e", "cpu"])
    (pipe,) = [row for row in recording.rows("files") if row["kind"] == "pipe"]
    assert pipe["seconds"] == pytest.approx(float(recording.process.stdout), abs=0.05)
    assert recording.totals("-m", "cpu")["slow"] == about(0.2)


def test_a_time_range_cuts_a_traced_call(perfk, workload):
    recording = perfk.record(workload(PLANTED), "slow", options=TRACE)
    (read,) = [event for event in recording.rows("events") if event["read_bytes"] == 77]
    start, length = read["time"] + read["duration"] / 4, read["duration"] / 4
    rows = recording.rows("files", "--time", f"{start:.9f}:{start + length:.9f}")
    (pipe,) = [row for row in rows if row["kind"] == "pipe"]
    assert pipe["seconds"] == pytest.approx(length, abs=1e-4)
    assert pipe["reads"] == 0


def transfers_in_strace(log, directory):
    totals = defaultdict(lambda: [0, 0, 0, 0])
    call = rf"^p?(read|write)\w*\(\d+<{re.escape(str(directory))}/([^>]*)>.* = (\d+)$"
    for direction, name, result in re.findall(call, log, re.MULTILINE):
        at = 0 if direction == "read" else 2
        totals[name][at] += 1
        totals[name][at + 1] += int(result)
    return {name: tuple(counts) for name, counts in totals.items()}


@needs("strace")
@both_modes
@pytest.mark.parametrize("program", ["dd", "tar", "fortran"])
def test_counts_and_bytes_equal_straces(perfk, workload, program, mode):
    command = {
        "dd": lambda: ["dd", "if=data/in/9", "of=data/copy", "ibs=700", "obs=4096"],
        "tar": lambda: ["tar", "cf", "data/all.tar", "data/in"],
        "fortran": lambda: [workload("io/records.f90")],
    }[program]()
    data = perfk.directory / "data"
    (data / "in").mkdir(parents=True)
    for size in range(10):
        (data / "in" / str(size)).write_bytes(bytes(size * 9001))
    perfk.spawn("strace", "-y", "-s", 0, "-o", "log", *command).wait()
    log = (perfk.directory / "log").read_text()
    for made in filter(os.path.isfile, data.iterdir()):
        made.unlink()

    recording = perfk.record(*command, options=mode)
    files = files_of(recording, directory=data)
    moved = {name: transfers(row) for name, row in files.items() if any(transfers(row))}
    assert len(moved) >= 2
    assert moved == transfers_in_strace(log, data)
    if mode == TRACE:
        ours = Counter(event["function"] for event in recording.rows("events"))
        theirs = Counter(re.findall(r"^(\w+)\(", log, re.MULTILINE))
        names = {*ours, "openat", "close", "lseek", "newfstatat", "read", "write"}
        assert {name: ours[name] for name in names} == {name: theirs[name] for name in names}


@both_modes
def test_the_ranks_that_share_a_file(perfk, mode):
    # Like real ranks, they live long enough for their environment to be read.
    script = """for rank in 0 1 2 3 7; do PMI_RANK=$rank sh -c 'echo abc >>shared; sleep 1' & done
                PMI_RANK=5 sh -c 'echo abc >own; sleep 1'; wait"""
    recording = perfk.record("sh", "-c", script, options=mode)
    files = files_of(recording)
    assert (files["shared"]["ranks"], files["own"]["ranks"]) == ("0-3,7", "5")
    assert files["shared"]["write_bytes"] == 20
    assert files_of(recording, "--rank", "2-3")["shared"]["write_bytes"] == 8


def start_writer(perfk, workload, name, prefix=()):
    """Starts a process that has opened the file, and writes 1000 bytes once its input ends."""
    return start_waiting(perfk, *prefix, workload(PLANTED), "attached", perfk.directory / name)


def finish(*processes):
    for process in processes:
        process.close_input()
        process.wait()


def assert_only_inside(recording):
    written = {name: transfers(row) for name, row in files_of(recording).items()}
    assert written == {"inside": (0, 0, 10, 1000)}
    assert recording.folded("-m", "write_bytes").through("main", "attached").total() == 1000


@both_modes
@pytest.mark.sanitized
def test_a_file_opened_before_the_attach(perfk, workload, mode):
    target = start_writer(perfk, workload, "inside")
    assert_only_inside(record_attached(perfk, target, options=mode))


@needs("cgroups")
@both_modes
def test_a_cgroup_and_no_outsider(perfk, workload, cgroup, mode):
    inside, outside = (start_writer(perfk, workload, name) for name in ("inside", "outside"))
    (cgroup / "step" / "cgroup.procs").write_text(str(inside.pid))
    recording = perfk.start_record(options=["-G", cgroup, *mode])
    recording.wait_until_attached()
    finish(outside, inside)
    recording.process.wait()
    assert_only_inside(recording)


@needs("namespaces", "nsenter")
@both_modes
def test_the_whole_node_within_a_pid_namespace(perfk, workload, mode):
    holder = start_waiting(perfk, *IN_PID_NAMESPACE, "sh", "-c", "echo ready; exec cat")
    (init,) = set(holder.members()) - {holder.pid}
    enter = ["nsenter", "--target", init, "--pid", "--mount"]
    inside = start_writer(perfk, workload, "inside", enter)
    outside = start_writer(perfk, workload, "outside")
    recording = perfk.start_record(options=["-a", *mode], prefix=enter)
    recorder = recording.wait_until_attached()
    finish(outside, inside)
    os.kill(recorder, signal.SIGINT)
    recording.process.wait()
    assert_only_inside(recording)


def test_without_privileges_it_is_refused_before_the_command_runs(unprivileged):
    refusal = unprivileged.run("record", *SUMS, "--", "touch", "ran", status=1)
    assert "--sudo" in refusal.stderr
    assert not (unprivileged.directory / "ran").exists()


@pytest.mark.stress
@in_guest(
    """
    mkdir sums trace
    (cd sums && perfk record -o ../sums.perfk -e io -- planted everything)
    (cd trace && perfk record -o ../trace.perfk -e io --trace -- planted everything)
    rm -r sums trace
    pwd >directory
    """,
    planted=[PLANTED],
)
@pytest.mark.parametrize("name", ["sums", "trace"])
def test_on_other_kernels(guest, name):
    recording = guest.recording(f"{name}.perfk")
    directory = (guest.directory / "directory").read_text().strip()
    files = files_of(recording, directory=f"{directory}/{name}")
    for expected in TRANSFERS.values():
        assert_transfers(files, expected)
    assert recording.folded("-m", "write_bytes").through("save_state", "save").total() == 3000
