"""The viewer's tabs Code and Comparison show the numbers of `perfk report` and `perfk diff`."""

import json

import pytest

pytest.importorskip("selenium")
from support.browser import Page

HOSTILE = "</script><img onerror=alert(1) src=x>"
BEFORE = {"main;solve;dot": 6000, "main;solve;solve;dot": 1000, f"main;{HOSTILE}": 2000, "main": 50}
AFTER = {**BEFORE, "main;solve;dot": 9000, "main;fresh": 800, "main": 52}
TABLE = "#code-table"


@pytest.fixture(scope="module")
def pair(module_perfk):
    for name, stacks in {"before": BEFORE, "after": AFTER}.items():
        text = "".join(f"{path} {count}\n" for path, count in stacks.items())
        (module_perfk.directory / f"{name}.folded").write_text(text)
    module_perfk.run("view", "before.folded", "after.folded", "-o", "pair.html")
    return module_perfk.directory / "pair.html"


def column(rows, key):
    return {row["function"]: row[key] for row in rows}


def test_tables_search_and_hot_path(browser, module_perfk, pair):
    page = Page(browser, pair, "tab=code")
    assert "dot" in page.one(f"{TABLE} [role=row][aria-selected=true]").text
    rows = page.click(f"{TABLE} button", "Flat").rows(TABLE)
    assert column(rows, "total") == module_perfk.open("before.folded").totals()
    assert column(rows, "self")[HOSTILE] == 2000
    assert not page.all("img")
    page.type("#code-search", "SOLVE")
    assert column(page.rows(TABLE), "total") == {"solve": 7000}
    assert "7,000" in page.one("#code-matches").text
    rows = page.click("#code-hot").click(f"{TABLE} button", "Bottom-up").rows(TABLE)
    assert [(row["function"], row["self"]) for row in rows[:2]] == [("dot", 7000), ("solve", 7000)]


def test_the_flame_graph_leaves_the_timelines_zoom(browser, pair):
    page = Page(browser, pair, "tab=code&zoom=1:2&flameZoom=1").click("#code-unzoom")
    assert page.click("#code-hot").selection()["options"]["zoom"] == "1:2"


def test_a_small_ratio_does_not_read_as_zero(browser, pair):
    shown = Page(browser, pair).script("return [0, 2e-4].map(x => perfk.formatAmount(x, 'ratio'))")
    assert shown == ["0.000", "2.00e-4"]


def test_source_spread_and_folding(browser, perfk, workload):
    recording = perfk.record("sh", "-c", '"$0" 0.3 & "$0" 0.1; wait', workload("split.c"))
    perfk.run("view", recording, "-o", "split.html")
    page = Page(browser, perfk.directory / "split.html", "tab=code")
    assert "BURN(0.7 * seconds);" in page.one("#code-source [aria-selected=true]").text
    row = next(row for row in page.rows(TABLE) if row["function"] == "seventy")
    threads = recording.rows("functions", "--by", "thread")
    worst = max(own["total"] for own in threads if own["function"] == "seventy")
    assert (row["total"], row["max"]) == pytest.approx((recording.totals()["seventy"], worst))

    def depth():
        return int(page.one(f"{TABLE} [aria-selected=true]").get_attribute("aria-level"))

    unfolded = depth()
    page.click("#code-libraries summary").click("#code-libraries label", "libc.so")
    assert depth() < unfolded
    assert column(page.rows(TABLE), "total")["seventy"] == pytest.approx(row["total"])


def test_comparison_agrees_with_diff(browser, module_perfk, pair):
    page = Page(browser, pair, "tab=comparison")
    for files, fresh in (("before", "after"), "new"), (("after", "before"), "vanished"):
        paths = [f"{name}.folded" for name in files]
        expected = json.loads(module_perfk.run("diff", *paths, "--format", "json").stdout)
        rows = page.rows("#panel-comparison")
        for key in "before", "after", "change", "noise":
            assert column(rows, key) == pytest.approx(column(expected, key))
        assert column(rows, "verdict") == column(expected, "verdict")
        assert column(rows, "verdict")["fresh"] == fresh
        page.click("#comparison-swap")
    rows = page.click("#panel-comparison button", "By call path").rows("#panel-comparison")
    assert column(rows, "change")["main"] == 3802
    assert not page.all("img")


def test_a_metric_keeps_its_aggr_in_lines_spread_and_folding(browser, perfk, workload):
    two = '"$0" 0.2 & "$0" 0.1; wait'
    ranks = 'for rank in 0 1; do PMI_RANK=$rank PMI_SIZE=2 sh -c "$1" "$0"; done'
    recording = perfk.record("sh", "-c", ranks, workload("split.c"), two)
    definition = perfk.directory / "slowest.metrics"
    definition.write_text("[slowest]\nkind = inclusive\nformula = cpu\naggr = max(arg1, arg2)\n")
    perfk.run("view", recording, "--derive", definition, "-o", "slowest.html")
    by_rank = {}
    for row in recording.rows("functions", "--by", "thread"):
        if row["function"] == "seventy":
            by_rank.setdefault(row["rank"], []).append(row["total"])
    assert [len(threads) for threads in by_rank.values()] == [2, 2]
    least, most = sorted(map(max, by_rank.values()))

    for folding in ("", "&fold=libc.so.6"):
        page = Page(browser, perfk.directory / "slowest.html", f"tab=code&metric=slowest{folding}")
        row = next(row for row in page.rows(TABLE) if row["function"] == "seventy")
        assert (row["total"], row["min"], row["max"]) == pytest.approx((most, least, most))
        lines = [line.get("total") or 0 for line in page.rows("#code-source")]
        assert most / 2 < max(lines) <= most * 1.001
