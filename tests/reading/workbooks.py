import io
import re
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook


def workbook(change=None, **sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if change:
        change(book)
    book.save(file := io.BytesIO())
    return file.getvalue()


def with_a_far_cell():
    return workbook(lambda book: book["S"].cell(900_000, 100, "x"), S=[["a", "b"], [1, 2]])


def formatted(*cells, change=None):
    """A column `a` of (value, number format), beside a column `n` of ones."""

    def set_formats(book):
        for row, (_, number_format) in enumerate(cells, 2):
            book["S"].cell(row, 2).number_format = number_format
        if change:
            change(book)

    return workbook(set_formats, S=[["n", "a"], *([1, value] for value, _ in cells)])


def rewritten(data, part, *replacements):
    """With each (pattern, text) replaced in the XML of one part, as another program writes it."""
    with ZipFile(io.BytesIO(data)) as old, ZipFile(file := io.BytesIO(), "w", ZIP_DEFLATED) as new:
        for name in old.namelist():
            xml = old.read(name).decode()
            for pattern, text in replacements if name.endswith(f"/{part}.xml") else ():
                xml, count = re.subn(pattern, text, xml)
                assert count, pattern
            new.writestr(name, xml)
    return file.getvalue()
