import json
import re
from hashlib import sha256
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagmill.config.load import parse_config
from tagmill.events.arrival import Arrival, Skip
from tagmill.model.errors import EventError
from tagmill.model.paths import file_id
from tests.support.engine import Mill, refusal


def router(*pipelines, **top):
    named = [{"name": f"p{index}", **settings} for index, settings in enumerate(pipelines)]
    return parse_config(json.dumps({"pipelines": named, **top}), Path("/etc/t/tagmill.yaml")).router


def taken(router, path, source="", **fields):
    try:
        routed = router.route(Arrival(path, source=source, **fields))
    except EventError as error:
        return error.code
    return routed.reason if isinstance(routed, Skip) else routed[0].name


@pytest.mark.parametrize(
    ("settings", "source", "fits", "does_not"),
    [
        ({"root": "/data/in/"}, "", "/data/x/../in/a", "/data/inbox/a"),
        ({"root": "/data/in"}, "", "/data/in/a", "/data/in"),
        ({"root": "/data"}, "", "/data/a", "/DATA/a"),
        ({"root": "/data"}, "", "/data/a/", "/data/../a"),
        ({"root": "/"}, "", "/a", "//nas/share/a"),
        ({"root": "/"}, "", "/a/b", "a/b"),
        ({"root": "C:\\"}, "", "c:/a", "d:/a"),
        ({"root": r"\\Nas\Share"}, "", "//nas/SHARE/a", "/Nas/Share/a"),
        ({"root": "./in"}, "", "/etc/t/in/a", "in/a"),
        ({"root": "/Prüfung"}, "", "/Pru\u0308fung/a", "/Prufung/a"),
        ({"root": "/qc"}, "s3://b", "qc/../a", "x/../qc/a"),
        ({"root": "qc"}, "s3://b", "qc/a", r"qc\a"),
        ({"root": "/", "depth": 0}, "s3://b", "a", "x/a"),
        ({"root": "/r", "depth": 1}, "", "/r/x/a", "/r/x/y/a"),
        ({"include": "*.PDF"}, "", "/x/a.pdf", "/x.pdf/a"),
        ({"include": "run-??.{csv,tsv}"}, "", "/RUN-01.tsv", "/run-1.csv"),
        ({"include": "[ab]*"}, "", "/x/b\n1", "/b/c"),
        ({"root": "/r", "include": "raw/*.csv"}, "", "/r/Raw/a.csv", "/r/raw/x/a.csv"),
        ({"root": "/r", "include": r"raw\*.csv"}, "", "/r/raw/a.csv", "/r/x/raw/a.csv"),
        ({"include": "**/raw/**"}, "", "/.x/raw/y/a", "/x/raws/a"),
        ({"root": "/r", "include": "raw/"}, "", "/r/raw/y/a", "/r/a"),
    ],
)
def test_what_a_pipeline_takes(settings, source, fits, does_not):
    routes = router(settings)
    assert (taken(routes, fits, source), taken(routes, does_not, source)) == ("p0", "no_pipeline")


def test_the_first_that_fits_takes_the_file():
    routes = router(
        {"source": "s3://lab-*"},
        {"root": "/r/deep", "include": ["*.csv", "*.fastq.gz"]},
        {"root": "/r", "include": "special*", "exclude": "*.bak"},
        {"root": "/r", "include": "*.gz"},
        {},
    )
    assert taken(routes, "r/deep/a.csv", "s3://lab-7") == "p0"
    assert taken(routes, "/r/deep/special.CSV") == "p1"
    assert taken(routes, "/r/deep/special.gz") == "p2"
    assert taken(routes, "/r/deep/a.gz") == "p3"
    assert taken(routes, "/r/deep/special.bak") == "excluded"
    assert taken(routes, "/r/deep/a.bak") == "p4"


def test_many_pipelines_are_told_apart_by_how_names_begin_and_end():
    routes = router(*({"include": glob} for glob in ("qc*.csv", "qc_1*", "*.csv", "[q]*", "raw*")))
    names = ["QC_1.csv", "qc_1.txt", "raw.csv", "qc.txt", "raw", "r"]
    expected = ["p0", "p1", "p2", "p3", "p4", "no_pipeline"]
    assert [taken(routes, f"/x/{name}") for name in names] == expected


@pytest.mark.parametrize("name", ["a.PART", "~$a.docx", ".~lock.a#", "._a", ".a.crc", "thumbs.db"])
def test_unfinished_and_system_files_are_ignored_unless_the_list_is_replaced(name):
    assert taken(router({}), f"/x/{name}") == "ignored"
    assert taken(router({}, ignore=[]), f"/x/{name}") == "p0"


@pytest.mark.parametrize("name", ["a.crc", "partial", ".env", "my thumbs.db", "a~$b"])
def test_names_that_only_look_so_are_not_ignored(name):
    assert taken(router({}), f"/x/{name}") == "p0"


def test_unmatched_files_and_removals():
    assert taken(router({"root": "/r"}), "/x/a", kind="removed") == "unmatched_removal"
    assert taken(router({"root": "/r"}, unmatched="skip"), "/x/a") == "unmatched"


@pytest.mark.parametrize(
    ("pipelines", "path", "says"),
    [
        ([{"root": "/r"}], "/x/a", "it fits no pipeline's `root`."),
        ([{"root": "/r", "source": "pc"}], "/r/a", "it fits no pipeline's `source` and `root`."),
        (
            [
                {"root": "/x"},
                {"root": "/r", "depth": 0},
                {"depth": 1, "root": "/r", "include": "b"},
            ],
            "/r/x/a",
            'it does not fit the `depth` of "p1" or the `include` of "p2".',
        ),
        ([{"include": "b"}] * 5, "/a", 'the `include` of "p2" or 2 more.'),
        ([{"include": "b"}, {"root": "rheo"}], "/home/ann/rheo/x/a", 'Write "./rheo"'),
        ([{"root": "lab/rheo"}], r"D:\Lab\Rheo\a", 'Write "./lab/rheo"'),
        ([{"root": "rheo"}], "/home/rheology/a", "it fits no pipeline's `root`."),
        ([{"root": "rheo"}], "old/rheo/a", "it fits no pipeline's `root`."),
        ([{"root": "rheo", "source": "s3://b"}], "/rheo/a", "`source` and `root`."),
    ],
)
def test_no_pipeline_names_the_setting_that_does_not_fit(pipelines, path, says):
    with pytest.raises(EventError, match=re.escape(says)):
        router(*pipelines).route(Arrival(path))


@pytest.mark.parametrize("path", ["/", ".", "/a/..", "C:\\"])
def test_a_path_with_no_name_is_a_bad_event(path):
    assert taken(router({}), path) == "bad_event"


def test_relative_paths_keep_their_own_case():
    mill = Mill(
        r"""
        root: 'D:\lab'
        stages: [{type: rules, rules: [{set: {R: '{file.relative}', F: '{file.folder}'}}]}]
        """
    )
    assert mill.tags(r"d:\LAB\Sub\A.pdf") == {"R": "Sub/A.pdf", "F": "Sub"}
    assert mill.tags(r"d:\LAB\A.pdf") == {"R": "A.pdf"}


@pytest.mark.parametrize(
    ("pipeline", "says"),
    [
        ("root: s3://b/in", "source: s3://b"),
        ('root: "D:\\Lab"', "single quotes"),
        ("depth: 1", "root"),
    ],
)
def test_wrong_roots_are_refused(pipeline, says):
    assert says in refusal(pipeline)


ROUTES = router(
    {"root": "/a", "include": "*.b", "exclude": "a*"},
    {"root": "c:/a", "depth": 0},
    {"source": "s3://*", "root": "a"},
    {"include": ["*.a", "b/**"]},
    {"include": ["ab*.b", "bA?"]},
    {"include": "b*"},
    {"include": "*b*"},
    ignore=[],
)
PATHS = st.lists(
    st.sampled_from(["/", "\\", "a", "A", "b", ".", "..", "C:", "Σ", "e\u0301"]), min_size=1
)


@given(PATHS.map("".join), st.sampled_from(["", "pc", "s3://b"]))
def test_the_remembered_way_agrees_with_the_senders_id_and_with_explain(path, source):
    arrival = Arrival(path, source=source)
    result = taken(ROUTES, path, source)
    if result == "bad_event":
        return
    pipeline, unfit = list(ROUTES.reasons(arrival))[-1]
    assert result == {None: pipeline.name, "exclude": "excluded"}.get(unfit, "no_pipeline")
    if unfit is None:
        assert ROUTES.route(arrival)[1].file.id == file_id(source, path)


def test_tags_are_in_nfc_while_the_id_and_the_path_keep_the_spelling_that_came():
    mill = Mill("stages: [{type: extract, layout: '/{A}/é{B}.*'}]\nclean: {builtin: false}")
    path = "/u\u0308/e\u0301o\u0308.txt"
    event = mill.event(path)
    assert (event["tags"], event["file"]["path"]) == ({"A": "ü", "B": "ö"}, path)
    assert event["id"] == sha256(f"\n{path}".encode()).hexdigest()[:32]


def test_ignore_comes_before_any_pipeline_and_exclude_sees_the_path_below_the_root():
    routes = router({"root": "/r", "exclude": "OLD/*.csv"})
    paths = ["/elsewhere/a.tmp", "/r/old/a.csv", "/r/x/old/a.csv"]
    assert [taken(routes, path) for path in paths] == ["ignored", "excluded", "p0"]


def test_an_ignored_folder_is_at_any_depth_unless_a_slash_leads_it():
    routes = router({}, ignore=["_temporary/", "/data/old/"])
    paths = ["/a/b/_temporary/0/x.csv", "/data/old/x.csv", "/a/data/old/x.csv", "/a_temporary/x"]
    assert [taken(routes, path) for path in paths] == ["ignored", "ignored", "p0", "p0"]
