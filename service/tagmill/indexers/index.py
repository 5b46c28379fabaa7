"""What the indexer asks of a search engine. Each engine answers in one file."""

from collections.abc import Mapping
from typing import Literal, Protocol

from msgspec import Struct

from tagmill.indexers.documents import FORMAT, Field
from tagmill.indexers.rules import FileRecord
from tagmill.model.errors import ConfigError

Store = Literal["documents", "records"]


class Write(Struct, gc=False):
    """Put a document, or delete it where there is no body. The id is made of hex digits and `-`."""

    id: str
    time_ms: int
    body: bytes | None = None


class Rejection(Struct, gc=False):
    """One write that was not made. It is `final` when sending it again cannot help."""

    write: Write
    reason: str
    final: bool


class BadRequest(Exception):
    """The server turned down a whole request for its content or its size."""


class IndexGone(Exception):
    """The index, or a part of it, was deleted or replaced while the indexer ran."""


class Index(Protocol):
    """Any call may raise Unavailable, and is then safe to repeat."""

    requests_at_once: int

    async def prepare(self, fields: Mapping[str, Field]) -> str:
        """Create what is missing, and return a text that no other index would, nor this one
        after it has been deleted and made again. Raises ConfigError for what cannot be used."""

    async def read(self, store: Store, file_ids: list[str]) -> dict[str, FileRecord]:
        """The entries that exist, including those that no search can see yet."""

    async def write(self, store: Store, writes: list[Write]) -> list[Rejection]:
        """Return once the writes are durable, with those that were not made."""


def records_name(name: str) -> str:
    return f"{name}-records"


def require_format(name: str, found: object) -> None:
    if found is None:
        raise ConfigError(f'"{name}" exists and was not made by tagmill. Choose another --name.')
    if found != FORMAT:
        raise ConfigError(
            f'"{name}" has format {found}, and this version of tagmill writes format {FORMAT}. '
            "Choose another --name; that index is then filled from the start of the topic."
        )


def type_clash(name: str, field: str, found: str, wanted: str) -> ConfigError:
    return ConfigError(
        f'The field {field} of "{name}" is {found}, and the configuration needs {wanted}. '
        "A field cannot change its type: choose another --name, and that index is filled from "
        "the start of the topic."
    )
