"""Reads, compares and makes perfk's recordings. The manual is docs/scripting.md.

with perfk.open("recording.perfk") as run:
    for row in run.view("functions", rows=5):
        print(row["function"], row["self"])
"""

from ._errors import CaveatWarning, Error, UsageError
from ._model import CallPath, Caveat, Cell, Location, Metric, Node
from ._native import version as _version
from ._options import Option
from ._record import CommandError, record
from ._recording import Recording, diff, open
from ._table import Row, Rows, Table

__version__ = _version()

__all__ = [
    "CallPath",
    "Caveat",
    "CaveatWarning",
    "Cell",
    "CommandError",
    "Error",
    "Location",
    "Metric",
    "Node",
    "Option",
    "Recording",
    "Row",
    "Rows",
    "Table",
    "UsageError",
    "diff",
    "open",
    "record",
]
