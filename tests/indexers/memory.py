"""An index in two dictionaries, whose faults a test chooses."""

import json

from msgspec import convert

from tagmill.indexers.documents import Layout
from tagmill.indexers.index import Rejection
from tagmill.indexers.patience import Patience
from tagmill.indexers.rules import FileRecord
from tagmill.indexers.writer import Writer
from tagmill.monitoring.http import Health


class MemoryIndex:
    requests_at_once = 4

    def __init__(self, identity="first"):
        self.identity = identity
        self.documents = {}
        self.records = {}
        self.before = lambda store, write: None  # may raise, or return a Rejection

    async def prepare(self, fields):
        return self.identity

    async def read(self, store, file_ids):
        entries = getattr(self, store)
        return {key: convert(entries[key], FileRecord) for key in file_ids if key in entries}

    async def write(self, store, writes):
        rejections = []
        for write in writes:
            if rejection := self.before(store, write):
                rejections.append(rejection)
            elif write.body:
                getattr(self, store)[write.id] = json.loads(write.body)
            else:
                getattr(self, store).pop(write.id, None)
        return rejections

    def writer(self, health=None):
        return Writer(self, Layout({}), Patience(health or Health(), first_wait=0))

    def pairs(self):
        return {key: document["tag_pairs"] for key, document in self.documents.items()}


def refuse_poison(store, write):
    if write.body and b"poison" in write.body:
        return Rejection(write, "no poison here", final=True)
    return None
