"""Compiles one pipeline's settings into its route and its steps."""

import re
from collections.abc import Iterator
from pathlib import Path

from tagmill.config.settings import PipelineSettings, Settings
from tagmill.engine.clean import Cleaner
from tagmill.engine.expressions.functions import compile_condition
from tagmill.engine.expressions.program import Program
from tagmill.engine.globs import GlobTest, compile_globs, name_clues
from tagmill.engine.pipeline import NamedStep, Pipeline, guarded
from tagmill.engine.scope import Scope
from tagmill.engine.shortlist import Route
from tagmill.engine.stages.base import Stage
from tagmill.engine.stages.sequence import Sequence
from tagmill.engine.template import Template
from tagmill.engine.template_check import TemplateCheck
from tagmill.model.errors import KeyPath, SettingError, quote, suggest
from tagmill.model.paths import TidyPath, nfc, tidy
from tagmill.model.settings import listed
from tagmill.reading.storage.location import check_location

# What a shell would expand: ~, $HOME, ${DATA}, %DATA%, and a name that is only stars.
_NOT_LITERAL = re.compile(
    r"^(?:~|\$[A-Z_]+)(?=[/\\]|$)|\$\{\w+\}|^%\w+%|(?<![^/\\])\*+(?![^/\\])"
).search
# What an escape in double quotes gives, or copying brings along. Other spaces are in real names.
_INVISIBLE = re.compile(r"[\x00-\x1f\x7f-\xa0\xad\u200b\u200e\u200f\u2028-\u202e\ufeff]").search
_SEVERAL_GLOBS = re.compile(r"^[^{]*[,;|] *\*|^\*\.\w+ +\*\.").search
# Stands in for the depth of a root that was refused, so that no `folder: N` is refused as well.
_ANY_DEPTH = 1000


def compile_pipeline(everything: Settings, index: int, scope: Scope, folder: Path) -> Route:
    """Problems go to the scope, with their paths from the top of the file."""
    settings = everything.pipelines[index]
    here = ("pipelines", index)
    scope.keep_unselected = settings.keep_unselected
    check = TemplateCheck()
    declared_at = _declare_tags(_templates(everything, index, scope), scope, check)
    for name in everything.events.tags:
        scope.tags.expect(name)

    root = None
    with scope.at(*here, "root"):
        scope.root_depth = None if settings.root is None else _ANY_DEPTH
        root = _resolve_root(settings, folder)
        scope.root_depth = None if root is None else len(root.names)
    with scope.at(*here, "mount"):
        settings.mount = settings.mount and _resolve_mount(settings.mount, folder)
    splitting: list[NamedStep] = []
    steps: list[NamedStep] = []
    with scope.at(*here, "read"):
        if settings.read:
            if settings.root is None:
                scope.problem("needs the pipeline's `root`, outside of which nothing is read")
            steps.append(
                guarded("read", settings.read.compile(scope), None, settings.read.on_error)
            )
    for position, stage in enumerate(settings.stages):
        with scope.at(*here, "stages", position):
            steps.append(_compile_stage(scope, stage))
        if isinstance(stage, Sequence):
            splitting, steps, scope.after_sequence = steps, [], True
    with scope.at(*here, "clean"):
        cleaner = Cleaner(settings.clean, scope)
    _check_cleaned_names(scope, cleaner, declared_at)

    with scope.at(*here):
        if settings.read:
            check_location(settings.source, settings.mount)
    # A sidecar is skipped even where `include` names only the data files.
    sidecars = settings.read.skips() if settings.read else []
    include = listed(settings.include) and listed(settings.include) + sidecars
    skipped = listed(settings.exclude) + sidecars
    return Route(
        Pipeline(settings.name, settings, scope, splitting, steps, check, cleaner),
        settings.source,
        root,
        len(root.names) if root else 0,
        settings.depth,
        _globs(scope, include, *here, "include"),
        name_clues(include),
        _globs(scope, skipped, *here, "exclude"),
    )


def _declare_tags(
    templates: Iterator[tuple[KeyPath, Template]], scope: Scope, check: TemplateCheck
) -> dict[str, KeyPath]:
    """Returns where each tag is first declared."""
    declared_at: dict[str, KeyPath] = {}
    for where, template in templates:
        for name, tag in template.items():
            with scope.at(*where, name):
                if name not in declared_at:
                    declared_at[name] = (*where, name)
                    scope.tags.declare(name, tag)
                    check.add(scope, name, tag)
                elif scope.tags.declared.get(name) != tag:
                    raise SettingError("is declared differently in an earlier template. Keep one")
    return declared_at


def _templates(
    everything: Settings, index: int, scope: Scope
) -> Iterator[tuple[KeyPath, Template]]:
    written = everything.pipelines[index].template
    where: KeyPath = ("pipelines", index, "template")
    entries = enumerate(written) if isinstance(written, list) else [(None, written)]
    for position, entry in entries:
        at = where if position is None else (*where, position)
        if not isinstance(entry, str):
            yield at, entry
        elif entry in everything.templates:
            yield ("templates", entry), everything.templates[entry]
        else:
            fix = suggest(entry, everything.templates, "Add it under the top-level `templates`")
            scope.problem(f"unknown template {quote(entry)}. {fix}", *at)


def _resolve_root(settings: PipelineSettings, folder: Path) -> TidyPath | None:
    """Also makes `settings.root` absolute where it starts from the configuration file."""
    if settings.root is None:
        if settings.mount or settings.depth is not None:
            raise SettingError("is missing, and `mount` and `depth` need it. Add it")
        return None
    if "://" in settings.root:
        scheme, _, rest = settings.root.partition("://")
        bucket, _, prefix = rest.partition("/")
        raise SettingError(f"is a URL. Write `source: {scheme}://{bucket}` and `root: /{prefix}`")
    _check_folder(settings.root)
    settings.root = from_folder(folder, settings.root)
    return tidy("", nfc(settings.root))


def _resolve_mount(mount: str, folder: Path) -> str:
    if "://" in mount:
        raise SettingError("is a URL. Mount it on the worker's machine, and write that folder")
    _check_folder(mount)
    return str(folder / mount)


def _check_folder(written: str) -> None:
    """Refuse what would be taken for the name of a folder that nobody has."""
    if invisible := _INVISIBLE(written):
        raise SettingError(
            f"has the invisible character U+{ord(invisible[0]):04X}. Remove it, or put a Windows "
            "path in single quotes"
        )
    if written[0] == written[-1] == '"':
        raise SettingError("has quotes inside its quotes. Keep only the single ones")
    if special := _NOT_LITERAL(written):
        raise SettingError(
            f"has {quote(special[0])}, but is taken letter for letter. Write the folder in full; "
            "globs go in `include`"
        )


def from_folder(folder: Path, path: str) -> str:
    """Complete a path that starts with ./ or ../, and leave any other as it is."""
    slashed = path.replace("\\", "/")
    relative = slashed.partition("/")[0] in (".", "..")
    return str(tidy("", str(folder / slashed))) if relative else path


def _compile_stage(scope: Scope, stage: Stage) -> NamedStep:
    if scope.after_sequence and not stage.may_follow_sequence:
        fix = "Keep one" if isinstance(stage, Sequence) else "Move it before the `sequence`"
        raise SettingError(
            f"only `rules` and `lookup` may follow a `sequence` stage. {fix}", "type"
        )
    scope.stage = stage.label
    scope.datapage_tags_stay &= stage.leaves_datapage_tags()
    when = None
    with scope.at("when"):
        if stage.when:
            program = Program(scope, "job")
            when = program.value(compile_condition(program, stage.when))
    return guarded(stage.label, stage.compile(scope), when, stage.on_error)


def _check_cleaned_names(scope: Scope, cleaner: Cleaner, declared_at: dict[str, KeyPath]) -> None:
    cleaned: dict[str, str] = {}
    for name, where in declared_at.items():
        with scope.at(*where):
            other = cleaned.setdefault(cleaner.name(name), name)
            if other != name:
                both = f"it and {quote(other)} are both cleaned to {quote(cleaner.name(name))}"
                raise SettingError(f"{both}. Rename one of them")


def _globs(scope: Scope, globs: list[str], *where: str | int) -> GlobTest | None:
    with scope.at(*where):
        if several := next(filter(_SEVERAL_GLOBS, globs), None):
            raise SettingError(f"{quote(several)} is one glob. Write a list, as ['*.pdf', '*.csv']")
        return compile_globs(globs, scope.patterns) if globs else None
    return None
