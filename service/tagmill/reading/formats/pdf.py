"""PDF: a datapage for each page."""

import ctypes
import re
from collections.abc import Iterator
from contextlib import closing
from itertools import repeat
from typing import Any

from tagmill.engine.scope import Scope
from tagmill.model.tree import Job
from tagmill.reading.capture import Capture
from tagmill.reading.content import check_datapages, unreadable
from tagmill.reading.formats import Reader
from tagmill.reading.settings import Read
from tagmill.reading.unpacking import with_line_feeds

KEYS = ("capture", "text")

_ATTRIBUTES = ("Title", "Author")
_OBJECT = re.compile(rb"\d\s+\d+\s+obj\b")
# PDFium's mark for a hyphen together with the line break after it, and for an unknown character.
_MARK = "\ufffe"


def compile_reader(read: Read, scope: Scope) -> Reader:
    capture = Capture(read, scope)

    def read_pdf(data: bytes, job: Job) -> None:
        with closing(_open(data)) as pdf:
            check_datapages(len(pdf), scope.limits)
            job.children = capture.pages(_texts(pdf) if capture else repeat("", len(pdf)))
            if attributes := dict(_attributes(pdf)):
                job.attributes = (job.attributes or {}) | attributes

    return read_pdf


def _open(data: bytes) -> Any:
    import pypdfium2

    if b"%PDF-" not in data[:1024]:
        raise unreadable("the file is not a PDF")
    # PDFium would repair half a file, and give the pages that it lacks as blank.
    end = data.rfind(b"%%EOF")
    if end < 0 or _OBJECT.search(data, end):
        raise unreadable("the PDF is truncated: it does not end with %%EOF")
    try:
        return pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        # For a file with no pages, the code is that of the last file that failed.
        locked = (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
        if error.err_code in locked and b"/Encrypt" in data:
            raise unreadable("the PDF is encrypted; save it without a password") from None
        raise unreadable("the PDF is damaged, or has no pages") from None


def _texts(pdf: Any) -> Iterator[str]:
    from pypdfium2 import PdfiumError, raw

    if pdf.get_formtype() == raw.FORMTYPE_ACRO_FORM:
        pdf.init_forms()
    for index in range(len(pdf)):
        try:
            with closing(pdf[index]) as page, closing(page.get_textpage()) as text_page:
                text = text_page.get_text_range(errors="replace")
                if _MARK in text:
                    text = _unmarked(text, text_page)
                if pdf.formenv:
                    text = "\n".join([text, *_filled_fields(pdf.formenv, page)])
        # pypdfium2 recurses over characters that have no text, and ctypes may wrap the overflow.
        except (PdfiumError, RecursionError, ctypes.ArgumentError):
            raise unreadable(f"the PDF is damaged at page {index + 1}") from None
        yield with_line_feeds(text)


def _unmarked(text: str, text_page: Any) -> str:
    from pypdfium2 import raw

    *before_marks, last = text.split(_MARK)
    pieces: list[str] = []
    place = -1  # counted in UTF-16, as PDFium does
    for piece in before_marks:
        place += len(piece.encode("utf-16-le")) // 2 + 1
        character = raw.FPDFText_GetCharIndexFromTextIndex(text_page, place)
        is_unknown = raw.FPDFText_IsHyphen(text_page, character) == 0
        pieces += piece, "\ufffd" if is_unknown else "-\n"
    return "".join(pieces) + last


def _filled_fields(form: Any, page: Any) -> Iterator[str]:
    """They are no part of the page's text. To flatten them into it would lose inherited fonts."""
    from pypdfium2 import raw

    def ask(question: Any, field: Any) -> str:
        size = question(form, field, None, 0)
        buffer = (ctypes.c_ushort * size)()
        question(form, field, buffer, size)
        return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")

    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        field = raw.FPDFPage_GetAnnot(page, index)
        name = ask(raw.FPDFAnnot_GetFormFieldName, field)
        value = ask(raw.FPDFAnnot_GetFormFieldValue, field)
        is_hidden = raw.FPDFAnnot_GetFlags(field) & raw.FPDF_ANNOT_FLAG_HIDDEN
        raw.FPDFPage_CloseAnnot(field)
        if value and not is_hidden:
            yield f"{name}: {value}"


def _attributes(pdf: Any) -> Iterator[tuple[str, str]]:
    for name in _ATTRIBUTES:
        try:
            value = pdf.get_metadata_value(name).strip("\0").strip()
        except UnicodeError:  # half a surrogate pair; the pages are none the worse for it
            continue
        if value:
            yield name, value
