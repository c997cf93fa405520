"""libperfk, as perfk.h declares it."""

import ctypes
import os
import threading
import weakref
from collections.abc import Callable, Sequence
from ctypes import POINTER, c_char_p, c_double, c_int, c_size_t, c_void_p
from pathlib import Path

from ._errors import Error, UsageError

# Every way of installing puts the library and the command, or links to them, in this directory.
DIRECTORY = Path(__file__).absolute().parent

_USAGE_STATUS = 2
_STRINGS = POINTER(c_char_p)
_SIGNATURES = {
    "perfk_version": (c_char_p, []),
    "perfk_last_error": (c_char_p, []),
    "perfk_last_status": (c_int, []),
    "perfk_open": (c_void_p, [c_char_p]),
    "perfk_select": (c_void_p, [c_void_p, _STRINGS]),
    "perfk_close": (None, [c_void_p]),
    "perfk_report": (c_void_p, [c_void_p, c_char_p, _STRINGS]),
    "perfk_list": (c_void_p, [c_void_p, c_char_p, _STRINGS]),
    "perfk_diff": (c_void_p, [POINTER(c_void_p), c_size_t, c_char_p, _STRINGS]),
    "perfk_export": (c_void_p, [c_void_p, c_char_p, c_char_p, _STRINGS]),
    "perfk_table_width": (c_size_t, [c_void_p]),
    "perfk_table_column": (c_char_p, [c_void_p, c_size_t, c_char_p]),
    "perfk_table_next": (c_int, [c_void_p, _STRINGS, POINTER(c_double)]),
    "perfk_table_note": (c_char_p, [c_void_p, c_size_t]),
    "perfk_table_close": (None, [c_void_p]),
}


def _load() -> ctypes.CDLL:
    try:
        # By its real path, from which the tarball's library finds those that it needs.
        loaded = ctypes.CDLL(str((DIRECTORY / "libperfk.so.0").resolve()))
    except OSError as error:
        raise ImportError(
            f"cannot load libperfk: {error}. Install the library that is missing, "
            "or build perfk on this system"
        ) from None
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    return loaded


library = _load()


def decode(text: bytes) -> str:
    """Keeps bytes that are not UTF-8, so that a name can be given back as an option."""
    return text.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    if "\0" in text:
        raise UsageError(f"{text!r} holds a NUL character")
    return text.encode("utf-8", "surrogateescape")


def path_text(path: str | bytes | os.PathLike[str]) -> str:
    """What encode() turns into this path's bytes, whatever the locale."""
    return decode(os.fsencode(path))


def strings(words: Sequence[str]) -> ctypes.Array[c_char_p]:
    return (c_char_p * (len(words) + 1))(*map(encode, words))


def version() -> str:
    return decode(library.perfk_version())


def last_error() -> Error:
    kind = UsageError if library.perfk_last_status() == _USAGE_STATUS else Error
    return kind(decode(library.perfk_last_error()))


class Handle:
    """Frees one of the library's objects with the last reference to it.

    To close is to drop a reference, so a call that another thread has begun stays safe.
    """

    def __init__(self, pointer: int | None, free: Callable[[int], None]) -> None:
        if not pointer:
            raise last_error()
        # ctypes passes this, and holds the handle until the call returns.
        self._as_parameter_ = c_void_p(pointer)
        self.lock = threading.Lock()
        # A daemon thread may still be using it when the interpreter exits.
        weakref.finalize(self, free, pointer).atexit = False
