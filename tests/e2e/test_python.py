"""The Python package, against the command and against what the workloads did."""

import gc
import json
import os
import pickle
import shutil
import sys
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.machine import needs
from support.package import examples, import_package
from support.tau import tau_text

WRITES = 700  # More than the library reads at once.
ODD_NAME = b"caf\xe9.out"

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def api(module_perfk):
    return import_package(module_perfk.binary)


@pytest.fixture(scope="module")
def split(module_perfk, workload):
    return module_perfk.record(workload("split.c"), 0.4)


@pytest.fixture(scope="module")
def trace(api, module_perfk):
    target = os.fsdecode(ODD_NAME)
    command = ["dd", "if=/dev/zero", f"of={target}", "bs=512", f"count={WRITES}", "status=none"]
    directory = module_perfk.directory
    path = directory / "100%p.perfk"
    api.record(command, output=path, cwd=directory, experiment="io", trace=True).close()
    return module_perfk.open(path)


def assert_same_rows(table, printed):
    assert printed
    assert [list(row) for row in table] == [list(row) for row in printed]
    assert list(table) == [pytest.approx(row, abs=1e-9, rel=1e-12) for row in printed]


@pytest.mark.parametrize(
    ("view", "keywords", "options"),
    [
        ("summary", {}, ""),
        ("functions", {"metric": ["cpu", "samples"], "by": "thread"}, "-m cpu,samples --by thread"),
        ("lines", {"rows": 2, "time": (0.1, None)}, "-n 2 --time 0.1:"),
        ("callers", {"function": "twenty"}, "--function twenty"),
        ("tree", {"derive": {"ms": "1000*cpu"}, "metric": "ms"}, "--derive ms=1000*cpu -m ms"),
        ("metrics", {}, ""),
    ],
)
def test_views_are_those_of_the_command(api, split, view, keywords, options):
    assert_same_rows(api.open(split).view(view, **keywords), split.rows(view, *options.split()))


def test_tree_cells_and_metrics_agree_with_the_command(api, split):
    run = api.open(split, metric="samples")
    expected = split.folded()
    by_path = Counter()
    for cell in run.cells():
        assert (cell.metric, cell.location) == ("samples", run.locations[0])
        by_path[cell.path.functions] += cell.value
    assert by_path == expected
    assert [location.name for location in run.locations] == ["split"]

    nodes = {node.function: node for root in run.tree() for node in root.walk()}
    assert [child.function for child in nodes["solve"].children][:2] == ["seventy", "twenty"]
    assert nodes["twenty"].parent is nodes["solve"]
    assert nodes["twenty"].total == expected.through("twenty").total()
    assert run.metrics["samples"].total == expected.total()
    assert api.open(split).metrics["cpu"].unit == "seconds"


def test_a_ratio_has_values_in_the_tree_but_no_cells(api, split):
    run = api.open(split).derive(period="cpu/samples").select(metric="period")
    assert run.tree()[0].total == pytest.approx(1 / 997, rel=0.2)
    with pytest.raises(api.UsageError, match="period is computed"):
        run.cells()


def test_diff_and_export_are_those_of_the_command(api, module_perfk, split, tmp_path):
    run = api.open(split)
    table = api.diff(run.select(time=":0.2"), run.select(time="0.2:"), noise=2)
    options = ["--time", ":0.2", "--time", "0.2:", "--noise", 2, "--format", "json"]
    assert_same_rows(table, json.loads(module_perfk.run("diff", split, *options).stdout))

    run.export("folded", tmp_path / "out", function="ten")
    printed = module_perfk.run("export", split, "--to", "folded", "--function", "ten").stdout
    assert (tmp_path / "out").read_text() == printed != ""


def test_scaling_takes_paths(api, tmp_path):
    for ranks in (1, 2, 4):
        (tmp_path / f"p{ranks}").mkdir()
        for rank in range(ranks):
            text = tau_text(f'"main" 1 0 {ranks}e6 {ranks}e6 0\n')
            (tmp_path / f"p{ranks}/profile.{rank}.0.0").write_text(text)
    (row,) = api.diff(*sorted(tmp_path.glob("p?")), scaling=True)
    assert row["predicted"] == pytest.approx(row["predicted_ranks"])


def test_an_import_outlives_its_file_and_keeps_odd_names(api, tmp_path):
    path = tmp_path / os.fsdecode(b"\xff.folded")
    path.write_bytes(b"main;solve 3\nmain;caf\xe9 4\n")
    run = api.open(path)
    path.unlink()
    heaviest = run.view("functions")[0]
    assert (os.fsencode(heaviest["function"]), heaviest["self"]) == (b"caf\xe9", 4)
    assert run.tree(function=heaviest["function"])[0].total == 4


@needs("bpf")
def test_events_outlive_their_recording_and_serve_threads(api, trace):
    with api.open(trace) as run:
        events = run.events()
    del run
    gc.collect()
    with ThreadPoolExecutor(4) as pool:
        rows = [row for part in pool.map(list, [events] * 4) for row in part]
    writes = [row for row in rows if os.fsencode(row["path"] or "").endswith(ODD_NAME)]
    assert sum(row["write_bytes"] or 0 for row in writes) == 512 * WRITES
    printed = [row["time"] for row in trace.rows("events")]
    assert sorted(row["time"] for row in rows) == pytest.approx(printed, abs=1e-9)
    assert list(events) == []


def test_closing_during_other_threads_calls_is_safe_and_leaks_nothing(api, split):
    def count(run):
        try:
            return len(run.view("functions"))
        except api.UsageError as error:
            return str(error)

    gc.collect()
    descriptors = len(os.listdir("/proc/self/fd"))
    run = api.open(split)
    expected = count(run)
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(count, [run] * 100)
        assert next(results) == expected
        run.close()
        assert set(results) <= {expected, f"the recording {split} is closed"}
    assert "closed" in count(run)
    assert len(os.listdir("/proc/self/fd")) == descriptors


def test_errors_are_exceptions_and_print_nothing(api, split, tmp_path, capfd):
    cut = tmp_path / "cut.perfk"
    cut.write_bytes(split.path.read_bytes()[:9000])
    for path in (cut, tmp_path / "missing"):
        with pytest.raises(api.Error, match=path.name) as raised:
            api.open(path)
        assert not isinstance(raised.value, api.UsageError)

    run = api.open(split)
    closed = run.events()
    closed.close()
    for words, call in {
        "functions": lambda: run.view("fnuctions"),
        "rank": lambda: run.view("functions", rnak=0),
        "samples": lambda: run.view("functions", metric="nothing"),
        "only for a diff": lambda: run.view("functions", noise=1),
        "NUL": lambda: run.view("functions", function="ten\0"),
        "pair": lambda: run.select(time=[1]),
        "two recordings": lambda: api.diff(run),
        "different metrics": lambda: api.diff(run, run.select(metric="samples")),
        "closed": lambda: next(closed),
    }.items():
        with pytest.raises(api.UsageError, match=words):
            call()
    assert capfd.readouterr() == ("", "")


def test_caveats_are_attributes_and_warnings(api, module_perfk, workload):
    live = module_perfk.start_record(workload("split.c"), 0.05, "wait")
    live.process.wait_until(
        lambda: "still" in module_perfk.run("report", live, "-v", "tree", status=None).stderr,
        "it wrote something",
    )
    run = api.open(live)
    [caveat] = [caveat for caveat in run.caveats if "still" in caveat.text]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        table = run.view("functions")
    live.process.write("\n")
    live.process.wait()
    assert caveat.text in table.notes
    assert [(str(each.message), each.category, each.filename) for each in caught] == [
        (note, api.CaveatWarning, __file__) for note in table.notes
    ]


def test_data_frames_have_the_rows_types_and_units(api, split):
    table = pickle.loads(pickle.dumps(api.open(split).view("functions", metric="cpu,samples")))
    frame = table.to_pandas()
    assert list(frame["function"]) == [row["function"] for row in table]
    assert frame["self:samples"].sum() == split.folded().total()
    assert (frame["self:cpu"].dtype, frame["self:samples"].dtype) == ("float64", "int64")
    assert frame.attrs["units"]["self:cpu"] == "seconds"
    assert tuple(table[:0].to_pandas().columns) == table.columns


def test_record_tells_the_commands_failure_from_its_own(api, split, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(api.CommandError) as raised:
        api.record("sh -c 'exit 3'")
    assert raised.value.status == 3
    assert [location.name for location in raised.value.recording.locations] == ["sh"]
    assert list(tmp_path.iterdir()) == []

    earlier = shutil.copy(split, tmp_path / "earlier.perfk")
    with pytest.raises(api.Error, match="recorded nothing"):
        api.record("true", output=earlier, check=False)
    with pytest.raises(api.UsageError, match="recorded nothing"):
        api.record("true", experiment="nothing")


@needs("bpf")
def test_the_manuals_examples_run(perfk, workload):
    solver = perfk.directory / "solver"
    solver.write_text(f"#!/bin/sh\nexec {workload('split.c')} 0.4 >/dev/null\n")
    solver.chmod(0o755)
    script = "\n".join(examples("scripting.md", "python"))
    path = f"PYTHONPATH={perfk.binary.parent / 'python'}"
    lines = perfk.spawn("env", path, sys.executable, "-c", script).wait(0).stdout.splitlines()
    run = perfk.open("run.perfk")
    top = run.rows("functions")[0]
    assert lines[0] == f"{top['self']:.2f} s in {top['function']}"
    assert str(4096 * 500) in lines
    assert "solve;seventy" in (perfk.directory / "run.folded").read_text()
