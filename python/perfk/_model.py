"""The parts of a profile. Their fields are columns of the library's tables."""

import dataclasses
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from ._table import Row

_Part = TypeVar("_Part")


@dataclass(frozen=True, slots=True)
class Metric:
    name: str
    parent: str | None
    unit: str | None
    type: str
    total: float | None
    description: str | None
    formula: str | None
    caveat: str | None


@dataclass(frozen=True, slots=True)
class Location:
    """A thread. `process` and `thread` are the kernel's ids, and `start` and `end` seconds."""

    host: str | None
    rank: int | None
    process: int
    thread: int
    name: str | None
    start: float
    end: float
    user: str | None = None
    job: str | None = None
    cgroup: str | None = None


@dataclass(frozen=True, slots=True)
class Caveat:
    name: str
    text: str
    amount: float | None
    unit: str | None


@dataclass(frozen=True, slots=True, eq=False)
class CallPath:
    """A place in a function, and the place that called it."""

    function: str
    object: str | None
    file: str | None
    line: int | None
    inlined: bool
    parent: "CallPath | None" = field(repr=False)

    @property
    def functions(self) -> tuple[str, ...]:
        """Their names, the outermost first."""
        names = []
        path: CallPath | None = self
        while path:
            names.append(path.function)
            path = path.parent
        return tuple(reversed(names))


class Cell(NamedTuple):
    """What one call path itself used in one thread, without what it called."""

    metric: str
    path: CallPath
    location: Location
    value: float


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    """A function in the call tree. `self` and `total` are the first metric's; `row` has all."""

    function: str
    object: str | None
    depth: int
    self: float | None
    total: float | None
    row: Row = field(repr=False)
    parent: "Node | None" = field(repr=False)
    children: "list[Node]" = field(repr=False)

    def walk(self) -> "Iterator[Node]":
        """This node and all below it, each before its children."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.children)


def from_row(kind: type[_Part], row: Row, /, **others: Any) -> _Part:
    """Takes the columns that the class has fields for."""
    values = {**row, **others}
    return kind(*(values[member.name] for member in dataclasses.fields(kind)))


def link_paths(rows: Iterable[Row]) -> dict[int, CallPath]:
    paths: dict[int, CallPath] = {}
    for row in rows:
        parent = paths.get(row["parent"])
        paths[row["id"]] = from_row(CallPath, row, parent=parent, inlined=bool(row["inlined"]))
    return paths


def link_nodes(rows: Iterable[Row]) -> list[Node]:
    """The outermost nodes, from the rows of the tree view."""
    roots: list[Node] = []
    nodes: dict[int, Node] = {}
    for row in rows:
        parent = nodes.get(row["parent"])
        first = {
            measure: next(row[key] for key in row if key.partition(":")[0] == measure)
            for measure in ("self", "total")
        }
        node = nodes[row["id"]] = from_row(Node, row, row=row, parent=parent, children=[], **first)
        (parent.children if parent else roots).append(node)
    return roots
