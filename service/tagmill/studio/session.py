"""What the page can ask. It holds the text being edited, and sends that with each request."""

import asyncio
from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import asdict

from tagmill.config.document import Document
from tagmill.config.pipelines import from_folder
from tagmill.config.problems import Located
from tagmill.model.errors import ConfigError
from tagmill.model.paths import is_object_store
from tagmill.studio import table
from tagmill.studio.config_file import ConfigFile
from tagmill.studio.folders import Confined, Folders
from tagmill.studio.form import cleaners, edits, rules, view
from tagmill.studio.form.draft import Draft
from tagmill.studio.form.pipelines import pipeline_of
from tagmill.studio.inspector import Inspector
from tagmill.studio.refusal import Refusal
from tagmill.studio.samples import Samples, pasted
from tagmill.studio.survey import RuleKey, Survey, Texts
from tagmill.studio.yaml_text.editor import Editor, lookup
from tagmill.studio.yaml_text.writing import flow

Place = Annotated[int, Meta(ge=0)]
Reply = dict[str, Any]

_PATIENCE_SECONDS = 0.6


class Nothing(Struct):
    pass


class Paste(Struct):
    lines: str
    source: str = ""


class Look(Struct):
    """With no `pipeline`, that of the `file`; with no `file`, the first one in the pipeline."""

    text: str
    pipeline: Place | None = None
    file: Place | None = None
    cause: str = ""
    rule: RuleKey | None = None
    search: str = ""
    page: Place = 0


class Change(Struct):
    text: str
    edit: edits.AnyEdit
    pipeline: Place = 0
    shared_too: bool = False


class TryCleaner(Struct):
    text: str
    pipeline: Place
    cleaning: cleaners.Cleaning
    index: Place | None = None


class Save(Struct):
    text: str
    revision: str


@dataclass
class _Loaded:
    document: Document
    confined: Confined | None
    problems: list[Located]

    @property
    def is_new(self) -> bool:
        """Whether all that it lacks is a pipeline."""
        lacks = [problem.key for problem in self.problems] == ["pipelines"]
        return lacks and not lookup(self.document.data, ("pipelines",))


class Session:
    def __init__(self, folders: Folders, samples: Samples) -> None:
        self._file = ConfigFile(folders.config_path)
        self._folders = folders
        self._samples = samples
        self._inspector = Inspector(folders)
        self._load = lru_cache(4)(self._load_afresh)
        self._survey: tuple[tuple[str, int], Survey] | None = None
        self._ending: set[asyncio.Task[None]] = set()
        self._texts_in_file: Texts = {}

    async def close(self) -> None:
        self._inspector.close()
        self._end_survey()
        await asyncio.gather(*self._ending, return_exceptions=True)

    async def open(self, _: Nothing) -> Reply:
        """Data files and lookup tables are read afresh too."""
        self._inspector.start()
        self._load.cache_clear()
        self._end_survey()
        text, revision = self._file.read()
        path = self._file.path
        return {"text": text, "revision": revision, "name": path.name, "path": str(path.absolute())}

    async def revision(self, _: Nothing) -> Reply:
        return {"revision": self._file.revision()}

    async def paste(self, request: Paste) -> Reply:
        arrivals = list(pasted(request.lines, request.source.strip()))
        for arrival in arrivals:
            if not is_object_store(arrival.source):  # ./x means what it will in a kept test
                arrival.path = from_folder(self._file.path.absolute().parent, arrival.path)
        places = self._samples.add(arrivals)
        if not places:
            raise Refusal("Type or paste a file name first.")
        return {"added": len(places), "first": places[0]}

    async def clear(self, _: Nothing) -> Reply:
        self._samples.clear()
        return {}

    async def look(self, request: Look) -> Reply:
        """Waits a moment for the survey, and then shows as much of it as there is."""
        loaded, samples = self._load(request.text), self._samples
        if loaded.is_new:
            return {"is_new": True, "problems": [], "files": len(samples.arrivals)}
        if not loaded.confined:
            return {"problems": [problem._asdict() for problem in loaded.problems]}
        survey = await self._surveyed(request.text)
        config = loaded.confined.config
        index, place = request.pipeline, request.file
        if samples.at(place) is None:
            named = config.pipelines[min(index or 0, len(config.pipelines) - 1)].name
            ranks = [(row.pipeline != named, row.status != "ok") for row in survey.rows]
            place = ranks.index(min(ranks)) if ranks else None
        arrival = samples.at(place)
        taken_by = pipeline_of(config, arrival) if arrival else None
        index = min((taken_by or 0) if index is None else index, len(config.pipelines) - 1)
        own = arrival if taken_by == index else None
        file = None
        if arrival and place is not None:
            status = survey.rows[place].status
            file = {"place": place, "path": arrival.path, "pipeline": taken_by, "status": status}
        filters = request.cause, request.rule, request.search
        return {
            "problems": [],
            "pipelines": [pipeline.name for pipeline in config.pipelines],
            "file": file,
            "form": view.show(config, loaded.document, index, own, samples, survey),
            "summary": table.summary(survey, samples),
            "table": table.page(
                survey, samples, table.choose(survey, samples, *filters), request.page
            ),
        }

    async def inspect(self, request: Look) -> Reply:
        """The slower half of a look: one file's trace, the tests, and the cleaners' examples."""
        self._valid(request.text)
        place = request.file if self._samples.at(request.file) else None
        message = None if place is None else self._samples.messages[place]
        inspection = await self._inspector.inspect(request.text, message)
        self._texts_in_file = inspection.texts
        index = request.pipeline or 0
        clean = self._pipeline(request.text, index).settings.clean
        examples = {
            part: [
                self._examples(request.text, index, part, getattr(clean, part)[: end + 1])
                for end in range(len(getattr(clean, part)))
            ]
            for part in cleaners.PARTS
        }
        return asdict(inspection) | {"texts": None, "examples": examples}

    async def try_cleaner(self, request: TryCleaner) -> Reply:
        part = request.cleaning.part
        earlier = getattr(self._pipeline(request.text, request.pipeline).settings.clean, part)
        in_order = [*earlier[: request.index], request.cleaning.settings()]
        return self._examples(request.text, request.pipeline, part, in_order)

    async def change(self, request: Change) -> Reply:
        loaded = self._load(request.text)
        survey = None
        if not loaded.is_new:
            self._valid(request.text)
            survey = await self._surveyed(request.text)
        editor = Editor(request.text)
        draft = Draft(editor, request.pipeline, self._samples, loaded.confined, survey)
        sharers = edits.make(request.edit, draft)
        if problems := self._load(editor.text).problems:
            key = ".".join(problems[0].key.split(".")[-2:])
            raise Refusal(f"That would not work. `{key}`: {problems[0].message}.")
        if sharers and not request.shared_too:
            raise Refusal(f"This is shared with {sharers}, which would change too.", "shared")
        return {"text": editor.text}

    async def save(self, request: Save) -> Reply:
        self._valid(request.text)
        return {"revision": self._file.save(request.text, request.revision)}

    def _load_afresh(self, text: str) -> _Loaded:
        try:
            return _Loaded(Document(text), self._folders.load(text), [])
        except ConfigError as error:
            return _Loaded(Document(text), None, list(error.args))

    def _valid(self, text: str) -> Confined:
        if confined := self._load(text).confined:
            return confined
        raise Refusal("Mend the configuration text first.")

    def _pipeline(self, text: str, index: int) -> Any:
        pipelines = self._valid(text).config.pipelines
        return pipelines[min(index, len(pipelines) - 1)]

    def _examples(self, text: str, index: int, part: cleaners.Part, in_order: list[Any]) -> Reply:
        pipeline = self._pipeline(text, index)
        sources = [self._texts_in_file, self._survey[1].watcher.texts if self._survey else {}]
        texts = chain.from_iterable(source.get(pipeline.name, ()) for source in sources)
        try:
            return {"changes": cleaners.examples(pipeline.scope, part, in_order, texts)}
        except Refusal as refusal:
            return {"changes": [], "problem": refusal.message}

    async def _surveyed(self, text: str) -> Survey:
        """The survey of this text and of the samples as they are when it returns."""
        while True:
            subject = text, self._samples.version
            if not self._survey or self._survey[0] != subject:
                self._end_survey()
                self._survey = subject, Survey(self._with_distinct_rules(text), self._samples)
            survey = self._survey[1]
            await asyncio.wait([survey.task], timeout=_PATIENCE_SECONDS)
            if survey.task.done() and not survey.task.cancelled():
                survey.task.result()
            if subject == (text, self._samples.version):
                return survey

    def _end_survey(self) -> None:
        if self._survey and (task := self._survey[1].task).cancel():
            self._ending.add(task)
            task.add_done_callback(self._ending.discard)
        self._survey = None

    def _with_distinct_rules(self, text: str) -> Confined:
        """Matches are reported by the names of stage and rule, which two rules may share."""
        confined = self._valid(text)
        pipelines = confined.config.pipelines
        if all(len(set(p.scope.rules)) == len(p.scope.rules) for p in pipelines):
            return confined
        data = deepcopy(self._load(text).document.data)
        for written, pipeline in zip(data["pipelines"], pipelines, strict=True):
            for place, _, index, _ in rules.each_rule(pipeline.settings):
                written["stages"][place]["rules"][index]["name"] = f"{place}.{index}"
        return self._folders.load(flow(data))
