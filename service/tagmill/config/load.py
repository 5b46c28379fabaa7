"""Loads a configuration, or refuses it with every problem's file, line, key and fix."""

import os
import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
import webencodings

from tagmill.config.document import Document
from tagmill.config.pipelines import compile_pipeline
from tagmill.config.problems import Problems
from tagmill.config.settings import Settings
from tagmill.config.tables import Tables
from tagmill.engine.globs import compile_globs, rootless
from tagmill.engine.patterns import Patterns
from tagmill.engine.pipeline import Pipeline
from tagmill.engine.routing import Router
from tagmill.engine.scope import Scope
from tagmill.engine.shortlist import Route
from tagmill.model.errors import ConfigError, SettingError, quote
from tagmill.model.settings import listed
from tagmill.model.values import Kind

DEFAULT_FILE = "tagmill.yaml"
_FROM_ENVIRONMENT = ("kafka", "http", "limits")
_EXPANSION = re.compile(r"\$\{[A-Za-z_]\w*(?::?-[^}]*)?\}")


class Config(msgspec.Struct):
    """A configuration, compiled. `parse_config(text, path, tables)` gives the same one again."""

    path: Path
    text: str
    tables: dict[str, bytes]
    settings: Settings
    pipelines: list[Pipeline]
    router: Router
    patterns: Patterns

    @property
    def digest(self) -> str:
        """A hash of all that decides the output. Comments, addresses and secrets are not in it."""
        s = self.settings
        deciding = (
            s.pipelines,
            s.templates,
            s.ignore,
            s.unmatched,
            s.events,
            s.limits,
            self.tables,
        )
        return sha256(msgspec.json.encode(deciding)).hexdigest()[:16]

    def known_tags(self) -> dict[str, Kind]:
        """The tags that the configuration names, by the names that they are published under."""
        known: dict[str, Kind] = {}
        for pipeline in self.pipelines:
            for tag, kind in _typed_tags(pipeline, self.settings):
                name = pipeline.cleaner.name(tag)
                if known.setdefault(name, kind).many < kind.many:
                    known[name] = kind
        return known


def load_config(path: str | Path | None = None) -> Config:
    path = Path(path or DEFAULT_FILE)
    return parse_config(read_text(path), path)


def load_settings(path: str | Path | None = None) -> Settings:
    """For commands that need no pipelines, and so no file either, unless one is named."""
    file = Path(path or DEFAULT_FILE)
    settings, problems = _bind(read_text(file) if path or file.exists() else "", file)
    problems.raise_any()
    return settings


def parse_config(text: str, path: Path, tables: dict[str, bytes] | Tables | None = None) -> Config:
    """`tables` stands in for the lookup tables' files, by name."""
    settings, problems = _bind(text, path)
    folder = path.absolute().parent
    if not isinstance(tables, Tables):
        tables = Tables(folder, tables)
    patterns = Patterns(settings.limits.pattern_seconds)
    routes = []
    for index in range(len(settings.pipelines)):
        scope = Scope(settings.limits, patterns, tables.loader(settings.limits))
        routes.append(compile_pipeline(settings, index, scope, folder))
        problems.add_unless_caused(scope.problems)
    for index, case in enumerate(settings.tests):
        problems.add_unless_caused(case.problems(), "tests", index)
    problems.add_unless_caused(_across_pipelines(routes, settings))
    try:
        ignore = compile_globs(map(rootless, listed(settings.ignore)), patterns)
    except SettingError as error:
        problems.add_unless_caused([error], "ignore")
    problems.raise_any()
    router = Router(routes, ignore, skip_unmatched=settings.unmatched == "skip")
    pipelines = [route.pipeline for route in routes]
    return Config(path.absolute(), text, tables.read, settings, pipelines, router, patterns)


def read_text(path: Path) -> str:
    try:
        text, _ = webencodings.decode(path.read_bytes(), "utf-8", errors="strict")
    except FileNotFoundError:
        raise ConfigError(
            f"{path}: no such file. Write one with `tagmill init`, or use -c"
        ) from None
    except OSError as error:
        raise ConfigError(f"{path}: cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{path}:{line}: is not UTF-8. Save the file as UTF-8") from None
    return str(text)


def _bind(text: str, path: Path) -> tuple[Settings, Problems]:
    document = Document(text)
    problems = Problems(path, document)
    problems.add(document.problems)
    if document.data is None:
        problems.raise_any()
    _apply_environment(document.data, problems)
    settings: Settings = problems.bind(Settings) or Settings()
    for section in ("kafka", "http", "events"):
        problems.add_unless_caused(getattr(settings, section).problems(), section)
    for key in ("ca_file", "cert_file", "key_file", "password_file"):
        if name := getattr(settings.kafka, key):
            from_environment = ("kafka", key) in problems.variables
            setattr(settings.kafka, key, name if from_environment else str(path.parent / name))
    return settings, problems


def _apply_environment(data: Any, problems: Problems) -> None:
    if not isinstance(data, dict):
        return
    for section in _FROM_ENVIRONMENT:
        for key in getattr(Settings(), section).__struct_fields__:
            variable = f"TAGMILL_{section}_{key}".upper()
            if value := os.environ.get(variable):
                data[section] = data.get(section) or {}
                if isinstance(data[section], dict):
                    data[section][key] = value
                    problems.variables[section, key] = variable
            elif isinstance(written := data.get(section), dict) and _names_a_variable(written, key):
                message = f"is not expanded from the environment. Remove it, and set {variable}"
                problems.add([SettingError(message, section, key)])
                del written[key]


def _names_a_variable(section: dict[str, Any], key: str) -> bool:
    # A password may hold any signs by chance.
    find = _EXPANSION.fullmatch if key == "password" else _EXPANSION.search
    return bool(find(str(section.get(key))))


def _typed_tags(pipeline: Pipeline, settings: Settings) -> Iterator[tuple[str, Kind]]:
    """All that the pipeline names, but for those that pass through from events as they come."""
    vocabulary = pipeline.scope.tags
    for tag, kind in vocabulary.kinds.items():
        if tag not in settings.events.tags or vocabulary.is_typed(vocabulary.own_name(tag)):
            yield tag, kind


def _across_pipelines(routes: list[Route], settings: Settings) -> list[SettingError]:
    if not routes:
        return [SettingError("needs at least one pipeline, such as `- name: files`", "pipelines")]
    problems = []
    names: set[str] = set()
    first_seen: dict[str, tuple[str, Kind]] = {}
    for index, route in enumerate(routes):
        pipeline = route.pipeline
        if pipeline.name in names:
            message = f"an earlier pipeline is called {quote(pipeline.name)} too. Rename one"
            problems.append(SettingError(message, "pipelines", index, "name"))
        names.add(pipeline.name)
        if pipeline.scope.problems:
            continue  # its tags may not have the types that were meant
        for tag, kind in _typed_tags(pipeline, settings):
            other, its_kind = first_seen.setdefault(
                pipeline.cleaner.name(tag), (pipeline.name, kind)
            )
            if its_kind.type != kind.type and other != pipeline.name:
                message = (
                    f"tag {quote(tag)} is {kind} here and {its_kind} in {quote(other)}, but an "
                    "index has one type for a name. Declare it alike in both, or rename one"
                )
                problems.append(SettingError(message, "pipelines", index, "template", tag))
    return problems
