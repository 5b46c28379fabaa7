"""An S3 bucket, reached by the usual `AWS_*` variables."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from obstore.exceptions import BaseError
from obstore.store import S3Store

from tagmill.model.errors import Code, quote
from tagmill.reading.content import unreadable
from tagmill.reading.storage import interface
from tagmill.reading.storage.interface import CHUNK_BYTES, Missing, OpenFile, outage
from tagmill.reading.storage.s3_errors import (
    Answer,
    cause_of_outage,
    is_about_a_listed_key,
    unreadable_header,
)

if TYPE_CHECKING:
    from obstore import GetOptions, GetResult
    from obstore.store import ClientConfig

T = TypeVar("T")

# A store without versions gives its events an ETag in the version's place.
_ETAG = re.compile(r'"?[0-9a-f]{32}(-\d+)?"?', re.IGNORECASE)
# obstore would refuse such a key, or tidy it into another object's.
_UNREACHABLE_NAME = re.compile(r"\A\.{0,2}\Z|[\x00-\x1f\x7f]")
_MOST_BYTES = 1024

_ENDPOINTS = ("AWS_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3")
_WORDS = ("AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN", "AWS_REGION", "AWS_DEFAULT_REGION")


class Bucket:
    """Objects are opened by their whole key. `prefix` is the root, which must be listable."""

    def __init__(self, bucket: str, prefix: str) -> None:
        self._bucket = bucket
        self._prefix = prefix

    @cached_property
    def _store(self) -> S3Store:
        _check_variables()
        try:
            return S3Store(
                self._bucket, client_options=_client_options(), retry_config={"max_retries": 2}
            )
        except BaseError as error:
            raise outage(f"the AWS_* variables are wrong: {cause_of_outage(error)}") from None

    def close(self) -> None:
        """obstore's connections close with the store."""

    async def check(self) -> None:
        await self._answer(self._list())

    @asynccontextmanager
    async def open(self, names: list[str], version: str | None) -> AsyncIterator[OpenFile]:
        key = "/".join(names)
        if any(map(_UNREACHABLE_NAME.search, names)):
            raise unreadable(
                f'the key {quote(key)} has an empty name, ".", ".." or a control character, '
                "so it cannot be fetched; copy the object to a plain key"
            )
        if max(len(key.encode()), len((version or "").encode())) > _MOST_BYTES:
            raise unreadable(f"no object has a key or version of over {_MOST_BYTES:,} bytes")
        result = await self._answer(self._get_version(key, version))
        yield OpenFile(result.meta["size"], result.meta["last_modified"], self._chunks(result))

    async def _list(self) -> None:
        try:
            await anext(aiter(self._store.list(self._prefix or None, chunk_size=1)), None)
        except BaseError as error:
            if not is_about_a_listed_key(error):  # which shows that the store has answered
                raise

    async def _get_version(self, key: str, version: str | None) -> "GetResult":
        if version and not _ETAG.fullmatch(version):
            return await self._get(key, version)
        latest = await self._get(key, None)
        # Some stores' version ids look like ETags.
        its_id, its_etag = latest.meta["version"] or "", latest.meta["e_tag"] or ""
        if version and _ETAG.fullmatch(its_id) and version.strip('"') not in its_id + its_etag:
            return await self._get(key, version)
        return latest

    async def _get(self, key: str, version: str | None) -> "GetResult":
        options: GetOptions = {"version": version} if version else {}
        what = quote(f"s3://{self._bucket}/{key}", 400)
        if version:
            what = f"version {quote(version)} of {what}"
        refusal = None
        while True:
            try:
                return await self._store.get_async(key, options=options)
            except (BaseError, OSError) as error:
                if header := unreadable_header(error):
                    raise unreadable(
                        f"{what} cannot be fetched, since its {header} is not ASCII; "
                        "store it with that percent-encoded"
                    ) from None
                answer = Answer.of(error, key)
                if not answer.may_be_the_objects() or refusal not in (None, answer):
                    raise
            if refusal or answer.code in ("NoSuchKey", "NoSuchVersion"):
                break
            # A missing bucket is a 404 too, and expired credentials are a 400 or a 403. Asking
            # again covers credentials that were renewed in between.
            refusal = answer
            await self._list()
        # The version of a delete marker gives 405.
        if answer.status == 404 or (version and answer.status == 405):
            raise Missing(Code.UNREADABLE_FILE, f"{what} is missing", "read")
        raise unreadable(f"the store refuses {what}: {answer}")

    async def _chunks(self, result: "GetResult") -> AsyncIterator[bytes]:
        stream = result.stream(min_chunk_size=CHUNK_BYTES)
        while (chunk := await self._answer(anext(stream, None))) is not None:
            yield chunk

    async def _answer(self, call: Awaitable[T]) -> T:
        try:
            async with asyncio.timeout(interface.STALL_SECONDS):
                return await call
        except TimeoutError:
            cause = f"no answer in {interface.STALL_SECONDS} s"
        except (BaseError, OSError) as error:
            cause = cause_of_outage(error)
        raise outage(f"cannot read from s3://{self._bucket}: {cause}")


def _check_variables() -> None:
    """obstore would panic at each request. No value is shown, since it may be a secret."""
    for name in (*_ENDPOINTS, *_WORDS):
        if (value := os.environ.get(name)) is None:
            continue
        if not re.fullmatch("[!-~]*", value):
            raise outage(f"{name} has a space, a line break or another stray character; remove it")
        if name in _ENDPOINTS and not value.lower().startswith(("http://", "https://")):
            raise outage(f"{name} must start with https:// or http://")


def _client_options() -> "ClientConfig":
    options: ClientConfig = {
        "allow_http": any(os.getenv(name, "").lower().startswith("http:") for name in _ENDPOINTS),
        "timeout": timedelta(days=1),  # covers a whole download; ours is for each chunk
    }
    if bundle := os.environ.get("AWS_CA_BUNDLE"):
        try:
            options["root_certificate"] = Path(bundle).read_bytes()
        except OSError as error:
            raise outage(f"cannot read AWS_CA_BUNDLE, {quote(bundle)}: {error.strerror}") from None
    return options
