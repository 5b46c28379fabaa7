"""The shape of the configuration file."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from tagmill.engine.clean import Clean
from tagmill.engine.globs import rootless
from tagmill.engine.stages import AnyStage
from tagmill.engine.template import Template
from tagmill.events.settings import EventSettings
from tagmill.kafka.settings import KafkaSettings
from tagmill.model.address import DEFAULT_LISTEN, host_and_port
from tagmill.model.errors import Code, SettingError
from tagmill.model.settings import Limits, Section, Text, listed
from tagmill.reading.settings import Read

Globs = Text | list[Text]

UNFINISHED_AND_SYSTEM_FILES = (
    *("*.part", "*.partial", "*.filepart", "*.crdownload", "*.tmp"),
    *("~$*", ".~lock.*", "._*", ".*.crc", ".DS_Store", "Thumbs.db", "desktop.ini"),
)


class HttpSettings(Section, kw_only=True):
    """Where /metrics, /healthz and /readyz are served."""

    listen: Annotated[Text, Meta(description="HOST:PORT.")] = DEFAULT_LISTEN

    def problems(self) -> Iterator[SettingError]:
        try:
            host_and_port(self.listen)
        except SettingError as error:
            yield error


class PipelineSettings(Section, kw_only=True):
    """Which files to take, and what to make of them. A file goes to the first that fits."""

    name: Annotated[Text, Meta(description="Unique. It is in events and metrics.")]
    source: Annotated[Text | None, Meta(description="A glob on the event's source.")] = None
    root: Annotated[Text | None, Meta(description="The folder that files are under.")] = None
    mount: Annotated[Text | None, Meta(description="Where the worker finds the root.")] = None
    depth: Annotated[
        Annotated[int, Meta(ge=0)] | None, Meta(description="At most this many subfolders.")
    ] = None
    include: Annotated[Globs, Meta(description="Take only files that fit one of these.")] = []
    exclude: Annotated[Globs, Meta(description="Skip files that fit one of these.")] = []
    template: Annotated[
        Text | Template | list[Text | Template],
        Meta(description="A name from `templates`, tags declared in place, or a list of those."),
    ] = []
    read: Read | None = None
    stages: Annotated[list[AnyStage], Meta(description="Run in this order.")] = []
    clean: Clean = field(default_factory=Clean)
    keep_unselected: Annotated[bool, Meta(description="Publish unselected nodes too.")] = False


class Case(Section, kw_only=True):
    """An example for `tagmill test`: a path or an event, and what it must give."""

    name: Text | None = None
    path: Text | None = None
    source: Annotated[str, Meta(description="The source of the path.")] = ""
    event: Annotated[Any, Meta(description="A message, instead of a path.")] = None
    tags: Annotated[dict[str, Any] | None, Meta(description="Tags that every event has.")] = None
    events: Annotated[list[dict[str, Any]] | None, Meta(description="A part of each event.")] = None
    dead_letter: Annotated[Code | None, Meta(description="The failure's code.")] = None

    def problems(self) -> Iterator[SettingError]:
        if self.path is None and self.event is None:
            yield SettingError("needs a `path` or an `event` to try")
        elif self.path is not None and self.event is not None:
            yield SettingError("cannot go with `path`. Keep one of them", "event")
        elif self.source and self.path is None:
            yield SettingError("goes only with `path`. Put it into the event", "source")
        if not self.tags and self.events is None and self.dead_letter is None:
            yield SettingError(
                "expects nothing, so it cannot fail. Give it `tags`, `events` or `dead_letter`"
            )


class Settings(Section, kw_only=True):
    """A tagmill configuration. Top-level keys that start with `x-` are ignored."""

    pipelines: list[PipelineSettings] = []
    templates: Annotated[dict[str, Template], Meta(description="Declared tags, by name.")] = {}
    ignore: Annotated[Globs, Meta(description="Skip these files before routing.")] = field(
        default_factory=lambda: list(UNFINISHED_AND_SYSTEM_FILES)
    )
    unmatched: Annotated[
        Literal["dead_letter", "skip"], Meta(description="For files that no pipeline takes.")
    ] = "dead_letter"
    events: EventSettings = field(default_factory=EventSettings)
    kafka: KafkaSettings = field(default_factory=KafkaSettings)
    http: HttpSettings = field(default_factory=HttpSettings)
    limits: Limits = field(default_factory=Limits)
    tests: list[Case] = []

    def ignored_anywhere(self) -> list[str]:
        """Those of `ignore` that a sender can apply below any folder. The worker applies all."""
        return [glob for glob in map(rootless, listed(self.ignore)) if not glob.startswith("/")]
