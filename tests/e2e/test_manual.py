"""The manual's links lead somewhere, and so do the sources' mentions of its pages."""

import re
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
README = REPOSITORY / "README.md"
PAGES = sorted((REPOSITORY / "docs").glob("*.md"))


def prose(page):
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            yield page.parent / path if path else page, anchor


def test_links_and_anchors_resolve():
    found = [(page.name, *link) for page in [README, *PAGES] for link in links(page)]
    assert any(anchor for _, _, anchor in found)
    assert [
        (name, str(target), anchor)
        for name, target, anchor in found
        if not target.exists() or (anchor and anchor not in anchors(target))
    ] == []


def test_the_readme_lists_every_page():
    assert set(PAGES) - {target for target, _ in links(README)} == set()


def test_sources_name_only_pages_that_exist():
    suffixes = {".c", ".h", ".js", ".py", ".sql", ".patterns", ".events", ".model"}
    mentions = {
        (name, str(source))
        for folder in REPOSITORY.glob("[a-z]*/")
        if folder.name not in {"build", "node_modules"}
        for source in folder.rglob("*")
        if source.suffix in suffixes
        for name in re.findall(r"\bdocs/[\w-]+\.md", source.read_text(errors="replace"))
    }
    assert mentions
    assert {mention for mention in mentions if not (REPOSITORY / mention[0]).exists()} == set()
