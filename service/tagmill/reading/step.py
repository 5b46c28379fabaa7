"""The `read` step: what all formats share."""

from hashlib import sha256
from importlib import import_module
from typing import Any, get_args

from tagmill.engine.scope import Scope, Step
from tagmill.model.errors import Code, EventError
from tagmill.model.tree import Job
from tagmill.reading.capture import setter
from tagmill.reading.content import Content, unreadable
from tagmill.reading.formats import Reader
from tagmill.reading.settings import Format, Read
from tagmill.reading.unpacking import check_encoding, gunzip

_GZIP_START = b"\x1f\x8b"
_COMMON_KEYS = ("format", "checksum", "on_error")


def compile_step(read: Read, scope: Scope) -> Step:
    _check_settings(read, scope)
    reader: Reader | None = read.format and _module(read.format).compile_reader(read, scope)
    set_checksum = setter(read.checksum, scope) if read.checksum else None
    of_data_file = read.format != "sidecar"

    def run(job: Job) -> None:
        content, job.content = job.content, None
        if isinstance(content, EventError):
            raise content
        assert isinstance(content, Content)
        if content.size is not None:
            job.file.size, job.file.modified = content.size, content.modified
        if reader:
            data = content.data
            named_gz = of_data_file and job.file.name.lower().endswith(".gz")
            # A store hands over an object with `Content-Encoding: gzip` as it is, under any name.
            if data and (named_gz or data.startswith(_GZIP_START)):
                data = gunzip(data, scope.limits)
            if not data:
                raise unreadable(f"the {'file' if of_data_file else 'sidecar'} is empty")
            try:
                reader(data, job)
            except EventError as error:
                # The rules for an event's tags hold for a file's too, but the file is at fault.
                raise unreadable(error.message) if error.code is Code.BAD_EVENT else error from None
        if set_checksum:
            set_checksum(job.tags, content.sha256 or sha256(content.data).hexdigest())

    return run


def _module(format: str) -> Any:
    return import_module(f"tagmill.reading.formats.{format}")


def _check_settings(read: Read, scope: Scope) -> None:
    if not (read.format or read.checksum):
        scope.problem(
            f"does nothing. Add a `checksum`, or a `format`: {', '.join(get_args(Format))}"
        )
    allowed = _COMMON_KEYS + (_module(read.format).KEYS if read.format else ())
    for key in read.__struct_fields__:
        if key not in allowed and getattr(read, key) not in (None, [], {}):
            formats = [
                f"`format: {name}`" for name in get_args(Format) if key in _module(name).KEYS
            ]
            scope.problem(f"goes only with {' or '.join(formats)}. Remove it", key)
    with scope.at("encoding"):
        check_encoding(read.encoding)
