"""Finds the parts of a log that may hold records, and are not in the form that it is read in."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from diaggen.trace.formats.stream import MAGIC
from diaggen.trace.model import File

_MOST_REPORTED = 10
_OVERLAP = 32  # of two blocks, so that no sign is missed between them


class _Sign(NamedTuple):
    pattern: re.Pattern[bytes]
    what: str
    width: int = 0  # of a character, if it is a record in some encoding


def _sign(pattern: bytes, what: str, width: int = 0) -> _Sign:
    return _Sign(re.compile(pattern, re.DOTALL), what, width)


# Each is long enough that a program's stray bytes do not spell it by chance.
_SIGNS = (
    _sign(rb"ZAP[ \t]", "records in ASCII or UTF-8", 1),
    _sign(rb"Z\0A\0P\0[ \t]", "records in UTF-16", 2),
    _sign(rb"Z\0\0\0A\0\0\0P\0\0\0[ \t]", "records in UTF-32", 4),
    _sign(re.escape(MAGIC[:5]), "a binary trace"),  # its line ends may have been translated
    _sign(rb"\x1f\x8b\x08[\0-\x1f].{4}[\0\2\4][\0-\x0d\x13\xff]", "data packed by gzip"),
    _sign(rb"BZh[1-9]1AY&SY", "data packed by bzip2"),
    _sign(rb"\xfd7zXZ\0", "data packed by xz"),
    _sign(rb"\x5d\0\0..\xff{8}", "data packed by lzma"),
    _sign(rb"\x28\xb5\x2f\xfd", "data packed by zstd"),
    _sign(rb"\x04\x22\x4d\x18", "data packed by lz4"),
    _sign(rb"PK\x03\x04.\0", "a zip archive"),
)


class PartFinder:
    """Watches a file's bytes go by, and adds a loss for each part in another form."""

    def __init__(self, file: File, own_width: int, is_big_endian: bool = False) -> None:
        """`own_width` is that of the characters being read, or 0 if the file is no text."""
        self.follows_text = False  # whether a part is one of a log, and not of some binary file
        self._file = file
        self._own_width = own_width
        self._own_phase = own_width - 1 if is_big_endian else 0  # of the Z in its character
        self._reported = 0
        self._is_in_part = False
        self._has_seen_nul = False
        self._lines = 0

    @classmethod
    def for_text(cls, file: File, first: bytes) -> PartFinder:
        if first.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
            return cls(file, 4, first.startswith(codecs.BOM_UTF32_BE))
        if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return cls(file, 2, first.startswith(codecs.BOM_UTF16_BE))
        return cls(file, 1)

    def watched(self, blocks: Iterable[bytes], offset: int = 0) -> Iterator[bytes]:
        """The same blocks, the first of which is at `offset` in the file."""
        pending = b""  # the end of the last block, where a sign may have begun
        for block in blocks:
            data = pending + block
            searched = max(len(data) - _OVERLAP, 0)
            self._search(data, searched, offset)
            pending, offset = data[searched:], offset + searched
            yield block
        self._search(pending, len(pending), offset)
        if (offset + len(pending)) % max(self._own_width, 1) and not self._reported:
            self._file.losses.append(f"{self._file.name} is cut short, within a character")

    def _search(self, data: bytes, end: int, offset: int) -> None:
        """For the signs that start before `end`."""
        is_plain = self._own_width == 1 and data.isascii() and b"\0" not in data
        if (self._is_in_part or not is_plain) and self._reported < _MOST_REPORTED:
            for start, sign in self._signs_in(data, end):
                is_own = self._is_own(sign, offset + start)
                if not is_own and not self._is_in_part:
                    self._report(sign, data[:start], offset + start)
                self._is_in_part = not is_own
        self._lines += data.count(b"\n", 0, end)
        self._has_seen_nul |= data.find(b"\0", 0, end) >= 0

    def _signs_in(self, data: bytes, end: int) -> list[tuple[int, _Sign]]:
        """In order. The file's own records matter only in that they end a part."""
        signs = [sign for sign in _SIGNS if sign.width != 1 or self._own_width != 1]
        found = _matches(signs, data, end)
        if self._own_width == 1 and (found or self._is_in_part):
            found += _matches([sign for sign in _SIGNS if sign.width == 1], data, end)
        return sorted(found, key=lambda each: each[0])

    def _is_own(self, sign: _Sign, offset: int) -> bool:
        return sign.width == self._own_width > 0 and offset % sign.width == self._own_phase

    def _report(self, sign: _Sign, before: bytes, offset: int) -> None:
        self._reported += 1
        if self._reported > _MOST_REPORTED:
            return
        is_after_text = offset > 0 and not self._has_seen_nul and b"\0" not in before
        self.follows_text |= is_after_text or sign.width > 1
        line = self._lines + before.count(b"\n") + 1
        place = f"{self._file.name}:{line}" if self._own_width else self._file.name
        is_all_text = sign.width and self._own_width
        mend = "save the whole log as UTF-8" if is_all_text else "give it a file of its own"
        self._file.has_undecoded_part = True
        self._file.losses.append(
            f"{place}: a part with {sign.what}, at byte {offset:,}, was not read; {mend}"
        )


def _matches(signs: Iterable[_Sign], data: bytes, end: int) -> list[tuple[int, _Sign]]:
    starts = ((found.start(), sign) for sign in signs for found in sign.pattern.finditer(data))
    return [(start, sign) for start, sign in starts if start < end]
