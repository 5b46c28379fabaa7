"""The XML in an xlsx file, for what calamine does not tell."""

import posixpath
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from io import BytesIO
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile, ZipInfo

from tagmill.model.errors import quote
from tagmill.model.settings import Limits
from tagmill.reading.content import past_limit, unreadable
from tagmill.reading.tables.number_formats import BUILT_IN_TIMES

_PIECE_BYTES = 128 * 1024
# The last two are for XML that is malformed, or in an unknown encoding.
_DAMAGE = (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, SyntaxError, LookupError)
_PREFIX = re.compile(rb"<(\w+:)worksheet\b")
_CELL = re.compile(rb'<c(?: r="([A-Z]{1,3})(\d{1,10})"|(?=[\s>]))([^<>]*)')
_ROW_OR_CELL = re.compile(rb"<(row|c)\b([^<>]*)")
_REFERENCE = re.compile(rb"""\sr=["']([A-Z]{0,3})(\d{1,10})""")

# A cell's row and column from 0, its other attributes as written, and the pattern's first group.
Found = tuple[int, int, bytes, bytes]


class _NoReference(ValueError):
    """A cell does not start by saying where it is."""


class Parts:
    """A workbook of another kind, such as xls, has no `sheets` here."""

    def __init__(self, data: bytes, limits: Limits) -> None:
        self.sheets: dict[str, ZipInfo] = {}
        self.formats: list[str] = []  # each cell style's number format
        self.is_1904 = self.asks_to_calculate = False
        if data.startswith(b"PK"):
            with _explained():
                self._zip = ZipFile(BytesIO(data))
                members = self._zip.infolist()
                if sum(member.file_size for member in members) > limits.file_bytes:
                    raise past_limit("the workbook unpacks to more bytes", "file_bytes", limits)
                self._members = {_path("", member.filename): member for member in members}
                self._read_workbook()

    def xml(self, sheet: str) -> Iterator[bytes]:
        """In pieces that end between rows, and with no namespace prefix on cells."""
        with _explained(), self._zip.open(self.sheets[sheet]) as file:
            piece = file.read(_PIECE_BYTES)
            prefix = _PREFIX.search(piece, 0, 4096)
            while piece:
                more = file.read(_PIECE_BYTES)
                if more and (end := piece.rfind(b"row>")) >= 0:
                    piece, more = piece[: end + 4], piece[end + 4 :] + more
                if prefix:
                    piece = piece.replace(b"<" + prefix[1], b"<").replace(b"</" + prefix[1], b"</")
                yield piece
                piece = more

    def find(self, sheet: str, *patterns: bytes) -> list[list[Found]]:
        """For each pattern, the cells in whose XML it matches.

        A pattern that starts with a rare character takes a thirtieth of calamine's time, far less
        than an XML parser's calls into Python would.
        """
        try:
            return _find(self.xml(sheet), patterns)
        except _NoReference:
            with _explained():
                return _find(_with_references(self.xml(sheet)), patterns)

    def _read_workbook(self) -> None:
        documents = (
            _path("", relation.get("Target", ""))
            for relation in self._parse("_rels/.rels")
            if relation.get("Type", "").endswith("/officeDocument")
        )
        folder, name = posixpath.split(next(documents, "xl/workbook.xml"))
        if not name.endswith(".xml"):
            return
        book = self._parse(_path(folder, name))
        targets = {
            relation.get("Id"): self._members.get(_path(folder, relation.get("Target", "")))
            for relation in self._parse(_path(folder, f"_rels/{name}.rels"))
        }
        for sheet in book.iterfind("{*}sheets/{*}sheet"):
            for key, value in sheet.items():
                if key.endswith("}id") and (member := targets.get(value)):
                    self.sheets[sheet.get("name", "")] = member
        self.is_1904 = _is_on(book, "workbookPr", "date1904")
        self.asks_to_calculate = _is_on(book, "calcPr", "fullCalcOnLoad")

        styles = self._parse(_path(folder, "styles.xml"))
        codes = BUILT_IN_TIMES | {
            format.get("numFmtId", ""): format.get("formatCode", "")
            for format in styles.iterfind("{*}numFmts/{*}numFmt")
        }
        self.formats = [
            codes.get(style.get("numFmtId", ""), "")
            for style in styles.iterfind("{*}cellXfs/{*}xf")
        ]

    def _parse(self, path: str) -> ElementTree.Element:
        """A part that is not there is empty. Whether it is needed is for calamine to judge."""
        member = self._members.get(path)
        return ElementTree.fromstring(self._zip.read(member).lstrip() if member else "<none/>")


@lru_cache(maxsize=16_384)
def column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _column_letters(number: int) -> bytes:
    before, last = divmod(number - 1, 26)
    return (_column_letters(before) if before else b"") + bytes([65 + last])


def _find(xml: Iterator[bytes], patterns: Sequence[bytes]) -> list[list[Found]]:
    cells: list[list[Found]] = [[] for _ in patterns]
    for piece in xml:
        for pattern, found in zip(patterns, cells, strict=True):
            end = 0
            for match in re.finditer(pattern, piece):
                start, end = piece.rfind(b"<c", end, match.end()), match.end()
                if start >= 0 and (cell := _CELL.match(piece, start)):
                    column, row, attributes = cell.groups()
                    if not row:
                        raise _NoReference
                    found.append((int(row) - 1, column_number(column) - 1, attributes, match[1]))
    return cells


def _with_references(xml: Iterator[bytes]) -> Iterator[bytes]:
    """Put a reference first in each cell. A row or a cell that has none follows the last."""
    row = column = 0

    def refer(tag: re.Match[bytes]) -> bytes:
        nonlocal row, column
        given = _REFERENCE.search(tag[2])
        if tag[1] == b"row":
            row, column = int(given[2]) if given else row + 1, 0
            return tag[0]
        column = column_number(given[1]) if given and given[1] else column + 1
        return b'<c r="%b%d"%b' % (_column_letters(column), int(given[2]) if given else row, tag[2])

    return (_ROW_OR_CELL.sub(refer, piece) for piece in xml)


def _path(folder: str, target: str) -> str:
    """Parts' names ignore case, and some writers put backslashes in them."""
    return posixpath.normpath(posixpath.join(folder, target.replace("\\", "/"))).lstrip("/").lower()


def _is_on(book: ElementTree.Element, element: str, flag: str) -> bool:
    return any(found.get(flag) in ("1", "true") for found in book.iterfind("{*}" + element))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise unreadable(f"the workbook is truncated or damaged: {quote(error)}") from None
