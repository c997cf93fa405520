"""Seeded damage to files and texts, and the program in tests/corruption that reads the results."""

import io
import itertools
import os
import re
import shutil
import struct
import subprocess
import tarfile
from collections import Counter
from dataclasses import dataclass

# A finding of the sanitizers, or a complaint of GLib, must not look like a refusal.
_ENVIRONMENT = {
    "ASAN_OPTIONS": "abort_on_error=1:handle_abort=1:max_allocation_size_mb=1024:detect_leaks=0"
    ":intercept_strstr=0",  # Its check makes splitting a text take quadratic time.
    "UBSAN_OPTIONS": "abort_on_error=1:print_stacktrace=1",
    "G_DEBUG": "fatal-warnings",
    "G_SLICE": "always-malloc",
    "DEBUGINFOD_URLS": "",
}
_NUMBERS = (
    *(b"0", b"-1", b"1e308", b"1e999", b"1e-320", b"nan", b"inf", b"0x", b"1.5", b"65536"),
    *(b"%d" % (2**bits - less) for bits in (31, 32, 63, 64) for less in (0, 1)),
)
_PAGE = 4096
_MARKS = b"\0\n\r\"'\\()[]{}<>&;:,=-+*/%$#. \xff\xc3"
_TOKEN = re.compile(rb"[0-9][0-9.]*|\w+|\s+|.", re.DOTALL)


@dataclass
class Outcome:
    status: int
    stdout: bytes
    stderr: str


class Driver:
    """Runs commands in one directory. `faults` has each crash, overrun or refusal without words."""

    def __init__(self, program, directory):
        self.directory = directory
        self.faults = []
        self.statuses = Counter()
        self.case = "intact"
        self._process = subprocess.Popen(
            [program],
            cwd=directory,
            env=os.environ | _ENVIRONMENT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._process.communicate()

    def run(self, *words):
        line = b"\t".join(re.sub(b"[\0\t\n]", b" ", os.fsencode(word)) for word in words)
        self._process.stdin.write(b"perfk\t" + line + b"\n")
        status = os.waitstatus_to_exitcode(int(self._process.stdout.readline()))
        stdout, stderr = ((self.directory / name).read_bytes() for name in ("stdout", "stderr"))
        outcome = Outcome(status, stdout, stderr.decode(errors="replace"))
        self.statuses[status] += 1
        if status not in range(4) or (status and not stdout + stderr):
            self.blame(words, f"status {status}\n{outcome.stderr[:4000]}")
        return outcome

    def blame(self, words, text):
        """Keeps the inputs, since the next run's recordings will differ."""
        kept = self.directory.with_name(f"{self.directory.name}-{self.case}")
        if not kept.exists():
            shutil.copytree(self.directory, kept)
        self.faults.append(f"in {kept}: {str(words)[:400]}: {text}")


def damage_text(text, generator):
    """Changes a few of its tokens. Bytes at random would seldom get past the lexer."""
    tokens = _TOKEN.findall(text)
    numbers = [at for at, token in enumerate(tokens) if token[:1].isdigit()]
    words = [at for at, token in enumerate(tokens) if token[:1].isalpha()]
    for _ in range(generator.choice((1, 1, 2, 4))):
        at = generator.randrange(len(tokens))
        piece = b"".join(tokens[at : at + generator.choice((1, 2, 4, 30))])
        match generator.randrange(9):
            case 0 | 1 | 2 if numbers:
                tokens[generator.choice(numbers)] = generator.choice(_NUMBERS)
            case 3 | 4 if words:
                tokens[generator.choice(words)] = tokens[generator.choice(words)]
            case 5:
                tokens[at] = (
                    piece * generator.choice((1, 300, 100000 // (len(piece) + 1))) + tokens[at]
                )
            case 6:
                tokens[at] = b""
            case 7:
                tokens[at:] = [b""] * len(tokens[at:])
            case _:
                tokens[at] = bytes([generator.choice(_MARKS)])
    return b"".join(tokens)


def damage_bytes(content, generator, spans=None):
    """Changes a few numbers within one of the (offset, size) spans, or cuts the content short."""
    content = bytearray(content)
    start, size = generator.choice(spans or [(0, len(content))])
    in_use = [at for at in range(start, start + size) if any(content[at - 3 : at + 1])] or [start]
    for at in generator.choices(in_use, k=generator.choice((1, 2, 4, 12))):
        near = bytes([(content[at] + generator.choice((-8, -1, 1, 8))) % 256])
        edges = (b"\0", b"\xff", b"\x80", b"\xff" * 4, b"\xff" * 7 + b"\x7f", b"\xff" * 8)
        piece = generator.choice((near, generator.randbytes(1), generator.choice(edges)))
        content[at : at + len(piece)] = piece
    return content[: generator.choice(in_use)] if generator.randrange(30) == 0 else content


def damage_pages(content, generator):
    """As a disk or a copy does: a page is zeroed or takes another's place, or the end is lost."""
    content = bytearray(content)
    at, other = (generator.randrange(0, len(content), _PAGE) for _ in range(2))
    match generator.randrange(3):
        case 0:
            content[at : at + _PAGE] = bytes(_PAGE)
        case 1:
            content[at : at + _PAGE] = content[other : other + _PAGE]
        case _:
            del content[at:]
    return content


def damage_file(content, generator):
    return (damage_bytes if b"\0" in content else damage_text)(content, generator)


def damage_member(content, generator):
    """Damages a file in a tar archive, often the largest, and leaves the archive valid."""
    packed = io.BytesIO()
    with (
        tarfile.open(fileobj=io.BytesIO(content)) as source,
        tarfile.open(fileobj=packed, mode="w") as target,
    ):
        members = source.getmembers()
        largest = max(members, key=lambda member: member.size)
        victim = generator.choice((largest, generator.choice(members)))
        for member in members:
            data = source.extractfile(member).read()
            data = damage_file(data, generator) if member is victim else data
            member.size = len(data)
            target.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def elf_spans(content):
    """The headers and each section. Large ones come up more often."""
    segments, sections = struct.unpack_from("<QQ", content, 32)
    segment_count, _, section_count = struct.unpack_from("<HHH", content, 56)
    spans = [(0, 64), (segments, 56 * segment_count), (sections, 64 * section_count)] * 3
    for at in range(sections, sections + 64 * section_count, 64):
        kind, offset, size = struct.unpack_from("<4xI16xQQ", content, at)
        if kind != 8 and size:  # SHT_NOBITS
            spans += itertools.repeat((offset, size), min(1 + size // 400, 8))
    return spans
