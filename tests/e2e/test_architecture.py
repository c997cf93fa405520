"""The sources keep to the table of folders in docs/architecture.md."""

import re

from support import REPOSITORY

FOLDER = re.compile(r"`(\w+)/`")
INCLUDE = re.compile(r'^\s*#\s*include\s*["<](.+?)[">]', re.MULTILINE)


def stated_uses():
    text = (REPOSITORY / "docs/architecture.md").read_text()
    table = text.partition("| Folder | Its job | May use |\n")[2].partition("\n\n")[0]
    rows = [line.split("|")[1:4] for line in table.splitlines()]
    uses = {folder: used.strip() for named, _, used in rows for folder in FOLDER.findall(named)}
    return {
        folder: set(uses) - {folder} if used == "all" else set(FOLDER.findall(used))
        for folder, used in uses.items()
    }


def below(folder, uses):
    found, pending = set(), set(uses[folder])
    while pending:
        found.add(used := pending.pop())
        pending |= uses[used] - found
    return found


def sources(folder):
    return sorted((REPOSITORY / folder).rglob("*.[ch]"))


def included_folders(source):
    for name in INCLUDE.findall(source.read_text()):
        for header in (source.parent / name, REPOSITORY / name):
            if header.is_file():
                yield header.resolve().relative_to(REPOSITORY).parts[0], name


def test_the_table_names_every_folder_of_code_and_has_no_cycle():
    uses = stated_uses()
    with_code = {path.parent.name for path in REPOSITORY.glob("*/*.[ch]")}
    assert "store" in with_code
    assert with_code - {"tests", "examples", "build"} <= set(uses)
    assert not [folder for folder in uses if folder in below(folder, uses)]


def test_includes_follow_the_table():
    uses = stated_uses()
    assert not [
        f"{source.relative_to(REPOSITORY)} includes {name}"
        for folder in uses
        for source in sources(folder)
        for used, name in included_folders(source)
        if used != folder and used not in below(folder, uses)
    ]


def test_only_the_store_knows_lmdb():
    """Also through the store's own headers that include LMDB's."""
    lmdb = re.compile(r"\blmdb\w*\.h\b|\b(mdb|MDB|lmdb)_\w+")
    knowing = {
        folder
        for folder in stated_uses()
        for source in sources(folder)
        if lmdb.search(source.read_text())
    }
    assert knowing == {"store"}


def test_only_base_calls_glibs_wildcards():
    """They abort on some names that are not UTF-8."""
    calling = {
        source.name
        for folder in stated_uses()
        for source in sources(folder)
        if "g_pattern_" in source.read_text()
    }
    assert calling == {"text.c"}
