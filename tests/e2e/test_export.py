"""Where exports go, and what other tools read in pprof, callgrind, trace JSON and SQLite."""

import contextlib
import os
import pty
import re
import shutil
import sqlite3
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support.machine import mpirun, needs, require
from support.perfk import Stacks
from support.trace_json import Trace

MANUAL = Path(__file__).parents[2] / "docs/sqlite.md"
ODD = "(7) \"odd\" \\ 'name' <é>"
PLANTED = f"""\
main;a;b;a;b 5
main;a;b 3
main;a;a;a 2
main;b 7
b;a 11
main;{ODD} 13
"""
SELVES = {"a": 13, "b": 15, "main": 0, ODD: 13}
TOTALS = {"a": 21, "b": 26, "main": 30, ODD: 13}
OWN_EVENTS = """\
event refined is load
  at function "mesh::Grid::refine" exit
  value = this->count
  select = 7

event descent is phase
  at function "descend" span
  id = depth

event mark is phase
  at function "post"
"""
# As in ring_pass.c.
MESSAGES, MESSAGE_BYTES = 25, 40


@pytest.fixture(scope="module")
def planted(module_perfk):
    (module_perfk.directory / "planted.folded").write_text(PLANTED)
    return module_perfk.open("planted.folded")


@pytest.fixture(scope="module")
def job(module_perfk, workload):
    require("bpf")
    program = workload("ring_pass.c", compiler="mpicc.openmpi")
    options = ["-e", "cpu,mpi,io,wait", "--trace", "--budget", "off"]
    return module_perfk.record(*mpirun("openmpi", 2), program, options=options)


@pytest.fixture(scope="module")
def odd(module_perfk, workload):
    """Its program has a name, a function and a source file that no format may take as syntax."""
    source = module_perfk.directory / "odd.c"
    source.write_text(
        '#include "burn.h"\nFRAME void plain(void) { BURN(0.1); }\nint main(void) { plain(); }\n'
    )
    program = module_perfk.directory / 'a"\n\\b'
    rename = [b"objcopy", b"--strip-debug", b"--redefine-sym", b'plain=(1)\nfn="x"\xff']
    subprocess.run([*rename, workload(source), program], check=True)
    return module_perfk.record(program)


def export(perfk, source, form, *options):
    perfk.run("export", source, "--to", form, "-o", "out", *options)
    return perfk.directory / "out"


def output_of(*command):
    """Not among the sources: there, callgrind_annotate shortens a file's name only in places."""
    result = subprocess.run(
        command, cwd=command[-1].parent, capture_output=True, text=True, check=True, timeout=60
    )
    assert result.stderr == ""
    return result.stdout


def pprof(path, *options):
    return output_of("go", "tool", "pprof", "-symbolize=none", *options, path)


def pprof_top(path, *options):
    """Counters of self and total values."""
    table = pprof(path, "-top", "-nodefraction=0", "-nodecount=99999", *options)
    rows = re.findall(r"(?m)^ *([\d.]+)(?:ns)? +\S+% +\S+% +([\d.]+)(?:ns)? +\S+% +(.+)$", table)
    selves, totals = Counter(), Counter()
    for own, total, label in rows:
        name = re.sub(r" \((partial-)?inline\)$", "", label)
        selves[name] += float(own)
        totals[name] += float(total)
    return selves, totals


def annotated(path, inclusive):
    options = ["--auto=no", "--threshold=100", "--show-percs=no", f"--inclusive={inclusive}"]
    table = output_of("callgrind_annotate", *options, path).partition("file:function")[2]
    values = Counter()
    for value, name in re.findall(r"(?m)^ *([\d,]+) +[^:\n]*:(.+?)(?: \[\S*\])?$", table):
        values[re.sub(r" #\d+$", "", name)] += int(value.replace(",", ""))
    return values


@contextlib.contextmanager
def database(path):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA foreign_key_check").fetchall() == []
        yield lambda sql: connection.execute(sql).fetchall()


def test_the_default_name_is_announced(perfk, planted):
    said = perfk.run("export", planted, "--to", "sqlite")
    assert said.stdout == ""
    assert "wrote planted.sqlite" in said.stderr
    assert os.listdir(perfk.directory) == ["planted.sqlite"]


def test_a_failure_leaves_the_earlier_output(perfk, planted):
    (perfk.directory / "out").write_text("earlier")
    said = perfk.run("export", planted, "--to", "perfetto", "-o", "out", status=1).stderr
    assert "needs samples or a trace" in said
    assert os.listdir(perfk.directory) == ["out"]
    assert (perfk.directory / "out").read_text() == "earlier"


@pytest.mark.parametrize("form", ["callgrind", "sqlite"])
def test_a_full_disk_leaves_nothing(perfk, planted, form):
    big = perfk.directory / "big.folded"
    big.write_text("".join(f"main;f{number} 1\n" for number in range(3000)))
    perfk.run("merge", "-o", "big.perfk", big)
    limited = ["sh", "-c", 'trap "" XFSZ; ulimit -f 16; exec "$@"', "sh"]
    words = ["export", "big.perfk", "--to", form, "-o", "out"]
    assert "cannot write" in perfk.run(*words, prefix=limited, status=1).stderr
    assert sorted(os.listdir(perfk.directory)) == ["big.folded", "big.perfk"]


def test_the_input_is_kept_under_any_name(perfk, planted):
    (perfk.directory / "link").symlink_to(planted.path)
    for name in (planted.path, "link"):
        said = perfk.run("export", planted, "--to", "callgrind", "-o", name, status=1).stderr
        assert "the input" in said
    assert planted.path.read_text() == PLANTED


def test_a_link_stays_and_a_private_file_stays_private(perfk, planted):
    target = perfk.directory / "target"
    target.touch(0o600)
    (perfk.directory / "out").symlink_to(target)
    assert export(perfk, planted, "folded").is_symlink()
    assert Stacks.parse(target.read_text()) == Stacks.parse(PLANTED)
    assert target.stat().st_mode & 0o777 == 0o600


def test_a_directory_is_replaced_only_if_nothing_is_lost(perfk, planted):
    out = perfk.directory / "out"
    out.mkdir()
    export(perfk, planted, "tau")
    perfk.run("export", planted, "--to", "tau", "-o", "out/")
    for form in ("otf2", "folded"):
        perfk.run("export", planted, "--to", form, "-o", "out", status=1)
    (out / "notes").write_text("mine")
    said = perfk.run("export", planted, "--to", "tau", "-o", "out", status=1).stderr
    assert "other than an earlier export" in said
    assert (out / "notes").read_text() == "mine"
    assert os.listdir(perfk.directory) == ["out"]


def test_streams(perfk, planted):
    words = ["export", planted, "--to"]
    for name in ("-", "/dev/stdout", "/dev/fd/1"):
        assert Stacks.parse(perfk.run(*words, "folded", "-o", name).stdout) == Stacks.parse(PLANTED)
        assert "pipe" in perfk.run(*words, "sqlite", "-o", name, status=2).stderr
    ends = pty.openpty()
    try:
        said = perfk.run(*words, "pprof", "-o", os.ttyname(ends[1]), status=2).stderr
    finally:
        for end in ends:
            os.close(end)
    assert "terminal" in said


@needs("go")
def test_pprof_of_known_stacks(perfk, planted):
    assert pprof_top(export(perfk, planted, "pprof")) == (Counter(SELVES), Counter(TOTALS))


@needs("go")
def test_pprof_of_a_job(perfk, job):
    path = export(perfk, job, "pprof")
    selves, totals = pprof_top(path, "-sample_index=samples", "-tagfocus=rank=^0$")
    assert +selves == +job.selves("-m", "samples", "--rank", "0")
    assert totals["work"] == job.totals("-m", "samples", "--rank", "0")["work"] > 0
    assert pprof_top(path, "-unit=ns")[1]["work"] / 1e9 == pytest.approx(job.totals()["work"])
    lines = pprof(path, "-top", "-lines", "-sample_index=mpi_calls")
    assert "File: ring_pass" in lines
    assert re.search(rf"(?m) {2 * MESSAGES} +\S+% +main \S*ring_pass.c:19$", lines)


@needs("callgrind_annotate")
def test_callgrind_counts_recursion_once(perfk, planted):
    path = export(perfk, planted, "callgrind")
    assert annotated(path, "no") == Counter(SELVES)
    assert annotated(path, "yes") == Counter({**TOTALS, "[all]": 41})


@needs("callgrind_annotate")
def test_callgrind_of_a_job(perfk, job):
    options = ["-m", "samples", "--rank", "1"]
    path = export(perfk, job, "callgrind", *options)
    assert annotated(path, "no") == job.selves(*options)
    assert annotated(path, "yes")["work"] == job.totals(*options)["work"] > 0
    assert "only a part was exported: rank 1" in path.read_text()


def test_perfetto_of_a_job(perfk, job):
    trace = Trace(export(perfk, job, "perfetto").read_text())
    pairs = Counter((sent.process[:6], got.process[:6], got.name) for sent, got in trace.arrows)
    assert pairs == {
        ("rank 0", "rank 1", "MPI_Sendrecv"): MESSAGES,
        ("rank 1", "rank 0", "MPI_Sendrecv"): MESSAGES,
    }
    assert trace.other["messages_without_arrow"] == 0
    traced = trace.of("mpi") + trace.of("io") + trace.of("wait")
    listed = Counter(row["function"] for row in job.rows("events"))
    assert Counter(part.name for part in traced) == listed
    in_mpi = job.sums("function", "seconds", "mpi")["MPI_Init"]
    assert sum(part.seconds for part in traced if part.name == "MPI_Init") == pytest.approx(in_mpi)
    work = sum(part.seconds for part in trace.of("samples") if part.name == "work")
    assert work == pytest.approx(job.totals()["work"], rel=0.2)
    assert trace.of("longest wait states")


def test_perfetto_obeys_filters(perfk, job):
    trace = Trace(export(perfk, job, "perfetto", "--rank", "1").read_text())
    assert {part.process[:6] for part in trace.slices} == {"rank 1"}
    assert (trace.arrows, trace.other["messages_without_arrow"]) == ([], 2 * MESSAGES)
    init = trace.of("mpi")[0]
    start, end = (init.start + share * (init.end - init.start) // 3 for share in (1, 2))
    window = f"{start / 1e9:.9f}:{end / 1e9:.9f}"
    cut = Trace(export(perfk, job, "perfetto", "--rank", "1", "--time", window).read_text())
    assert [part.seconds for part in cut.of("mpi")] == [pytest.approx(init.seconds / 3)]
    assert all(start - 1 <= part.start <= part.end <= end + 1 for part in cut.slices)


@needs("bpf")
def test_the_programs_own_events(perfk, workload):
    (perfk.directory / "own.events").write_text(OWN_EVENTS)
    options = ["--events", "own.events", "--budget", "off"]
    recording = perfk.record(workload("events/counted.cpp", "-O2"), "all", options=options)
    rows = recording.rows("events")
    loads = [row["value"] for row in rows if row["function"] == "refined"]
    trace = Trace(export(perfk, recording, "perfetto").read_text())
    assert [counter["args"]["load"] for counter in trace.counters] == loads != []
    descents = [part for part in trace.of("program_events") if part.name == "descent"]
    depths = [row["id"] for row in rows if row["function"] == "descent"]
    assert sorted(part.args["id"] for part in descents) == sorted(depths)
    assert len({part.depth for part in descents}) == len(set(depths)) > 1
    marks = [row for row in rows if row["function"] == "mark"]
    starts = {part.start for part in trace.of("phases")}
    assert starts == {round(row["time"] * 1e9) for row in marks}
    last = [part for part in trace.of("phases") if part.end not in starts]
    assert len(last) == len({row["thread"] for row in marks}) < len(marks)
    with database(export(perfk, recording, "sqlite")) as ask:
        asked = "SELECT value, \"select\" FROM events_program_events WHERE function = 'refined'"
        assert ask(asked) == [(load, 7) for load in loads]


@needs("go", "callgrind_annotate")
def test_a_prederived_metric_keeps_its_fractions(perfk, planted):
    eighths = ["--derive", "eighth[exclusive]=samples/8"]
    expected = Counter({name: value * 125 for name, value in TOTALS.items()})
    path = export(perfk, planted, "callgrind", *eighths)
    assert "Unit of eighth: 1e-3 count" in path.read_text()
    assert annotated(path, "yes") == expected + Counter({"[all]": 41 * 125})
    raw = pprof(export(perfk, planted, "pprof", *eighths, "-m", "eighth"), "-raw")
    assert "eighth/1e-3 count" in raw
    assert sum(map(int, re.findall(r"(?m)^ +(\d+): [\d ]+$", raw))) == 41 * 125


@pytest.mark.parametrize("form", ["folded", "pprof", "callgrind"])
def test_what_does_not_add_up_is_refused(perfk, job, form):
    words = ["export", job, "--to", form]
    assert "[exclusive]" in perfk.run(*words, "--derive", "each=cpu/samples", status=2).stderr
    assert "maximum" in perfk.run(*words, "-m", "mpi_duration:max", status=2).stderr
    assert os.listdir(perfk.directory) == []


def test_what_does_not_add_up_is_in_sqlite(perfk, job):
    options = ["--derive", "each=mpi_time/mpi_calls", "-m", "each,mpi_duration:max"]
    with database(export(perfk, job, "sqlite", *options)) as ask:
        found = dict(ask("SELECT metric, total FROM flat_profile WHERE function = 'MPI_Sendrecv'"))
        [truth] = ask(
            "SELECT avg(duration), max(duration) FROM events WHERE function = 'MPI_Sendrecv'"
        )
        assert ask("SELECT combine FROM metrics WHERE name = 'mpi_duration:max'") == [("max",)]
    assert (found["each"], found["mpi_duration:max"]) == pytest.approx(truth)


def test_sqlite_of_known_stacks(perfk, planted):
    with database(export(perfk, planted, "sqlite")) as ask:
        assert dict(ask("SELECT function, self FROM flat_profile")) == SELVES
        assert dict(ask("SELECT function, total FROM flat_profile")) == TOTALS
        assert ask("SELECT * FROM events") == []


def test_the_manuals_queries_agree_with_reports(perfk, job):
    queries = re.findall(r"(?m)^SELECT .*", MANUAL.read_text())
    with database(export(perfk, job, "sqlite")) as ask:
        top, ranks, stacks, traffic, calls = map(ask, queries)
        [(waited,)] = ask("SELECT total FROM metrics WHERE name = 'wait_at_finalize'")
    assert waited == pytest.approx(job.selves("-m", "wait_at_finalize").total())
    rows = job.rows("functions")[:10]
    assert [row[1] for row in top] == pytest.approx([row["self"] for row in rows])
    by_rank = {rank: job.selves("--rank", rank).total() for rank in (0, 1)}
    assert dict(ranks) == pytest.approx(by_rank)
    assert {tuple(stack.split(";")): value for stack, value in stacks} == job.folded()
    size = MESSAGES * MESSAGE_BYTES
    assert traffic == [(0, 1, MESSAGES, size), (1, 0, MESSAGES, size)]
    assert {row[0]: row[1] for row in calls} == job.sums("function", "calls", "mpi")
    seconds = job.sums("function", "seconds", "mpi")
    assert {row[0]: row[2] for row in calls} == pytest.approx(seconds)


def test_the_manual_has_the_columns(perfk, job):
    tables = re.findall(r"(?m)^\| `(\w+)` \| `([\w, ]+)` \|", MANUAL.read_text())
    with database(export(perfk, job, "sqlite", "--rank", "0")) as ask:
        fixed = "SELECT name FROM sqlite_master WHERE type != 'index' AND name NOT GLOB 'events_*'"
        found = {
            name: ", ".join(column[1] for column in ask(f"PRAGMA table_info({name})"))
            for (name,) in ask(fixed)
        }
        assert ask("SELECT DISTINCT rank FROM events JOIN locations USING (thread)") == [(0,)]
        assert ask("SELECT DISTINCT rank FROM cells") == [(0,)]
        assert ("only a part was exported: rank 0",) in ask("SELECT text FROM notes")
    assert found == dict(tables)


@needs("go", "callgrind_annotate")
def test_odd_names_stay_text(perfk, odd):
    samples = next(n for name, n in odd.totals("-m", "samples").items() if name.startswith("(1)"))
    shown = next(path[-1] for path in odd.folded() if path[-1].startswith("(1)"))
    assert re.fullmatch(r'\(1\).+fn="x".+', shown)
    assert annotated(export(perfk, odd, "callgrind", "-m", "samples"), "yes")[shown] == samples
    assert pprof_top(export(perfk, odd, "pprof", "-m", "samples"))[1][shown] == samples
    assert shown in {part.name for part in Trace(export(perfk, odd, "perfetto").read_text()).slices}
    with database(export(perfk, odd, "sqlite", "-m", "samples")) as ask:
        assert dict(ask("SELECT function, total FROM flat_profile"))[shown] == samples
        assert ('a"\n\\b',) in ask("SELECT name FROM objects")


def test_exports_hold_the_distributions(perfk, job):
    wanted = {"mpi_duration:count", "io_duration:count", "message_size:count"}
    own = job.sums("metric", "total", "metrics")
    perfk.run("export", job, "--to", "cubex", "-o", "job.cubex")
    perfk.run("export", job, "--to", "sqlite", "-o", "job.sqlite")

    back = perfk.open("job.cubex").sums("metric", "total", "metrics")
    with contextlib.closing(sqlite3.connect(perfk.directory / "job.sqlite")) as database:
        names = {name for (name,) in database.execute("SELECT name FROM metrics")}

    assert wanted | {"message_histogram"} <= names
    for name in wanted:
        assert back[name] == own[name] > 0


def test_a_mean_keeps_mpi_and_refuses_the_views_of_events(perfk, job):
    shutil.copy(job, perfk.directory / "again.perfk")
    perfk.run("merge", "--mean", "-o", "mean.perfk", job, "again.perfk")
    mean = perfk.open("mean.perfk")

    for column in ("calls", "seconds"):
        assert mean.sums("function", column, "mpi") == pytest.approx(
            job.sums("function", column, "mpi")
        )
    assert "one of the runs" in perfk.run("report", mean, "-v", "files", status=1).stderr
    assert "no times" in perfk.run("report", mean, "--time", "0:1", status=2).stderr
