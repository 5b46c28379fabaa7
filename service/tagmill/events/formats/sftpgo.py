"""SFTPGo's notifications of file actions.

It deletes and copies a directory file by file, with an event for each. It renames one in a single
step, and no field tells that event from a file's.
"""

from decimal import Decimal
from typing import Any

from msgspec import Struct

from tagmill.events.arrival import Arrival
from tagmill.events.fields import instant, shaped, whole_number, wrong
from tagmill.events.formats.base import (
    FOLDER,
    OTHER_EVENT,
    UNFINISHED,
    Event,
    Items,
    Name,
    Notification,
)

_SUCCEEDED = 1


class _Action(Struct):
    action: str
    username: str
    virtual_path: Name
    status: int
    virtual_target_path: str | None = None
    file_size: Any = None
    timestamp: Any = None


def _read(event: Event) -> Items:
    if event.body["action"] not in ("upload", "delete", "rename", "copy"):
        return [FOLDER if event.body["action"] in ("mkdir", "rmdir") else OTHER_EVENT]
    notice = shaped(event.body, _Action)
    if notice.status != _SUCCEEDED:
        return [UNFINISHED]
    source = "sftpgo://" + notice.username
    # The HTTP hook counts nanoseconds, and the plugin that publishes to Kafka writes ISO 8601.
    stamp = notice.timestamp
    time = instant("timestamp", Decimal(stamp).scaleb(-9) if type(stamp) is int else stamp)
    size = whole_number("file_size", notice.file_size)
    removal = Arrival(notice.virtual_path, "removed", source, time=time)
    if notice.action == "delete":
        return [removal]
    if notice.action != "rename":
        size = size or 0  # an empty file's is left out, and so is every renamed file's
    if notice.action == "upload":
        return [Arrival(notice.virtual_path, "created", source, size, time, time)]
    if not notice.virtual_target_path:
        raise wrong("virtual_target_path", notice.virtual_target_path, "the new path")
    creation = Arrival(notice.virtual_target_path, "created", source, size, time, time)
    return [removal, creation] if notice.action == "rename" else [creation]


ACTION = Notification("SFTPGo", lambda e: "virtual_path" in e.body and "action" in e.body, _read)
