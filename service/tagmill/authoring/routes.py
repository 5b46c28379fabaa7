"""Puts the router's decisions, and the pieces of a path, into words and numbers."""

from tagmill.authoring.records import FileTrace, FolderName, Parts, Verdict
from tagmill.authoring.words import counted
from tagmill.config.load import Config
from tagmill.config.settings import PipelineSettings
from tagmill.engine.expressions.program import Program
from tagmill.engine.globs import compile_globs, rootless
from tagmill.engine.pipeline import Pipeline
from tagmill.engine.routing import EXCLUDED, IGNORED, UNMATCHED, UNMATCHED_REMOVAL
from tagmill.engine.stages.extract.parts import split_parts
from tagmill.engine.stages.extract.stage import Extract, compile_text
from tagmill.events.arrival import Arrival, Skip
from tagmill.model.errors import EventError, plain, quote
from tagmill.model.paths import is_object_store, nfc, split_name, tidy
from tagmill.model.settings import listed
from tagmill.model.tree import Job

_USUAL_DELIMITERS = "-_ ."
_MOST_PIECES = 100
_SKIPS = {
    EXCLUDED: "a pipeline excludes it, and no later one sees it",
    UNMATCHED: "no pipeline takes it, and `unmatched` is `skip`",
    UNMATCHED_REMOVAL: "it is a removal that no pipeline takes",
}


def trace_route(config: Config, item: Arrival | Skip) -> FileTrace:
    if isinstance(item, Skip):
        return FileTrace(skipped=f"the message is not about a finished file ({item.reason})")
    file = FileTrace(item.path, item.source, item.kind)
    try:
        routed = config.router.route(item)
    except EventError as error:
        if error.code != "no_pipeline":
            return file
        routed = None
    if routed is IGNORED:
        file.skipped = _why_ignored(config, item)
        return file
    file.verdicts = [
        Verdict(pipeline.name, setting, _reason(pipeline.settings, setting, item))
        for pipeline, setting in config.router.reasons(item)
    ]
    if isinstance(routed, Skip):
        file.skipped = _SKIPS[routed]
    elif routed:
        pipeline, job = routed
        file.pipeline, file.folders = pipeline.name, _folders(pipeline.settings, job)
    return file


def stage_parts(pipeline: Pipeline, stage: Extract, job: Job) -> Parts | None:
    """The parts that the stage is about to see."""
    if stage.tags is None or not stage.delimiters:
        return None
    program = Program(pipeline.scope, "job")
    try:
        text = program.value(compile_text(program, stage.text_of).source)(job)
    except EventError:
        return None
    return None if text is None else _parts(stage.label, stage.text_of, text, nfc(stage.delimiters))


def possible_parts(job: Job) -> Parts | None:
    """The stem, split at the usual delimiters, if it has any."""
    stem = split_name(job.file.name)[0]
    delimiters = "".join(sign for sign in _USUAL_DELIMITERS if sign in stem)
    return _parts(None, "file.stem", stem, delimiters) if delimiters else None


def _parts(stage: str | None, of: str, text: str, delimiters: str) -> Parts:
    parts = split_parts(text, delimiters)[:_MOST_PIECES]
    return Parts(stage, of, plain(text), delimiters, list(map(plain, parts)))


def _folders(settings: PipelineSettings, job: Job) -> list[FolderName]:
    names, root_index = job.folder.names, job.folder.root_depth - 1
    return [
        FolderName(
            plain(name), index - root_index if settings.root else None, len(names) - 1 - index
        )
        for index, name in enumerate(names)
    ][-_MOST_PIECES:]


def _why_ignored(config: Config, arrival: Arrival) -> str:
    path = nfc(str(tidy(arrival.source, arrival.path)))
    written = {rootless(glob): glob for glob in listed(config.settings.ignore)}
    glob = written[_first_fitting(list(written), path, config)]
    return f"it fits {quote(glob)} in the top-level `ignore`"


def _first_fitting(globs: list[str], path: str, config: Config) -> str:
    name = path.rpartition("/")[2]
    return next(glob for glob in globs if compile_globs([glob], config.patterns)(name, path))


def _reason(settings: PipelineSettings, unfit: str | None, arrival: Arrival) -> str:
    if unfit == "source":
        given = f"is {quote(arrival.source)}" if arrival.source else "is not given"
        return f"its `source` is {quote(settings.source)}, and the file's {given}"
    if unfit == "root":
        root = tidy("", settings.root or "")
        relative = not (root.anchor or root.windows or is_object_store(arrival.source))
        hint = ". A folder beside the configuration starts with ./" if relative else ""
        if is_object_store(arrival.source) and arrival.path.startswith("/"):
            hint = ". An object's key is taken as it is, so leave out its first /"
        return f"the file is not under its `root`, {quote(settings.root, 400)}{hint}"
    if unfit == "depth":
        return f"its `depth` allows {counted(settings.depth or 0, 'subfolder')}, and there are more"
    if unfit == "include":
        return f"the file fits none of its `include`: {_globs(listed(settings.include))}"
    if unfit == "exclude":
        globs = listed(settings.exclude) + (settings.read.skips() if settings.read else [])
        return f"the file fits one of the names that it excludes: {_globs(globs)}"
    return "takes the file"


def _globs(globs: list[str]) -> str:
    return plain(", ".join(globs))
