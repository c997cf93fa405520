"""Views and findings on data structures, and the Data tab, against the misses of theory."""

import shlex
from pathlib import Path

import pytest

from support.browser import Page
from support.machine import needs

pytestmark = needs("valgrind")

TRACE = ["-e", "mem=trace", "--cache", "tiny=8K:64:1"]
MISSES = "tiny_l1_misses"
CELLS = 128 * 1024
PARTICLES = 1 << 15


@pytest.fixture(scope="module")
def bad(module_perfk, workload):
    return module_perfk.record(workload("layouts.c"), "badly", options=TRACE)


def test_variable_leaves_the_misses_of_one_structure(bad):
    misses = bad.sums("function", "self", "lines", "-m", MISSES, "--variable", "grid")
    assert misses == {"by_rows": CELLS // 8, "by_columns": CELLS}


def test_a_global_tells_where_it_is_defined(bad):
    grid = bad.rows("data", "--variable", "grid")[0]
    lines = Path(grid["file"]).read_text().splitlines()
    assert "double grid[ROWS][COLUMNS]" in lines[grid["line"] - 1]
    assert f"defined at layouts.c:{grid['line']}" in bad.text("-v", "data")


def test_each_bad_layout_has_its_finding(bad):
    stride, unused, conflict = findings = bad.rows("findings")
    assert [row["kind"] for row in findings] == ["stride", "unused_lines", "cache_conflict"]
    assert stride["finding"].startswith("`grid` is walked with a stride of 8.0 KiB at layouts.c:")
    assert stride["miss_share"] == pytest.approx(CELLS / bad.rows("caches")[0]["misses"])
    assert unused["finding"].startswith("88% of the bytes fetched for `particles`")
    assert "`left`" in conflict["finding"]
    assert "`right`" in conflict["finding"]
    assert [row.get("gain") for row in findings] == [None] * 3
    assert "by_columns" in bad.perfk.run(*shlex.split(stride["command"])[1:]).stdout
    assert "is walked with a stride" in bad.text()


def test_a_walk_by_rows_has_none(perfk, workload):
    assert perfk.record(workload("layouts.c"), options=TRACE).rows("findings") == []


def test_the_tab_agrees_with_the_report(bad, browser):
    path = bad.path.with_suffix(".html")
    bad.perfk.run("view", bad, "-o", path)
    page = Page(browser, path).click("[data-kind=stride] [data-tab=data]")
    assert page.rows("#structures")[0][MISSES] == CELLS, "the finding selects its function"

    page.click("button", "Select all")
    assert "defined at layouts.c:" in page.one("#chosen + span").text
    keys = ("variable", "kind", "reads", "writes", MISSES, "size")
    shown, reported = page.rows("#structures")[:2], bad.rows("data", "-m", MISSES)[:2]
    assert [[row[key] for key in keys] for row in shown] == [
        [row[key] for key in keys] for row in reported
    ]
    assert [(row[MISSES], row["stride"]) for row in page.rows("#touching")] == [
        (CELLS, 8192),
        (CELLS // 8, 8),
    ]

    page.click("#structures [data-key=variable]", "particles")
    assert page.selection()["options"]["variable"] == "particles"
    kinds = [int(item.get_attribute("data-value")) for item in page.all("#miss-kinds li")]
    assert kinds == [PARTICLES, 2 * PARTICLES, 0]

    page.click("#touching [data-key=line]", "one_member")
    assert page.script("return perfk.recording.paths.name(perfk.selection.path)") == "one_member"
    assert "grid" not in [row["variable"] for row in page.rows("#structures")]
