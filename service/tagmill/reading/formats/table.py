"""CSV, TSV and xlsx: a datapage for each row, with its cells as tags."""

from functools import lru_cache, partial

from tagmill.engine.scope import Scope
from tagmill.engine.vocabulary import fold
from tagmill.model.errors import SettingError, quote
from tagmill.model.settings import listed
from tagmill.model.tree import Job, one_document
from tagmill.reading.capture import Capture
from tagmill.reading.formats import Reader
from tagmill.reading.settings import Read
from tagmill.reading.tables.datapages import Datapages
from tagmill.reading.tables.header import Columns
from tagmill.reading.tables.table import Layout, Table

KEYS = ("columns", "until", "capture", "sheet", "separator", "encoding")


def compile_reader(read: Read, scope: Scope) -> Reader:
    vocabulary = scope.tags
    for name in listed(read.columns):
        vocabulary.expect(name)
    columns = Columns(listed(read.columns), lambda name: fold(vocabulary.own_name(name)))
    layout = Layout(columns, sheet=read.sheet, encoding=read.encoding)
    with scope.at("until"):
        layout.until = scope.patterns.compile(read.until).search if read.until else None
    with scope.at("separator"):
        layout.separator = _separator(read.separator)
    capture = Capture(read, scope)
    # Asked for when files are read, since later stages decide which tags need a type.
    column = lru_cache(maxsize=1024)(vocabulary.column)

    def read_table(data: bytes, job: Job) -> None:
        table = Table(data, layout, scope.limits)
        datapages = Datapages(table, vocabulary, partial(column, semicolons=table.semicolons))
        job.children = one_document(datapages.read(scope.limits))
        job.safe_columns = datapages.names if datapages.are_safe else None
        if capture:
            job.tags.update(capture.tags(*table.outside()))

    return read_table


def _separator(setting: str | None) -> str | None:
    if setting in ("tab", "\\t"):
        return "\t"
    if setting and (len(setting) > 1 or setting in '"\r\n'):
        raise SettingError(f"{quote(setting)} cannot separate cells. Use one character, or `tab`")
    return setting
