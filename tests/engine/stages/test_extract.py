import re
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.engine import Mill, refusal


def extract(keys, more=""):
    return f"{more}\nstages: [{{type: extract, {keys}}}]"


@pytest.mark.parametrize(
    ("keys", "path", "expected"),
    [
        (
            "delimiters: '_-', tags: {A: {part: 1}, B: {part: -1}}",
            "/x/a_b-c.txt",
            {"A": "b", "B": "c"},
        ),
        (
            "delimiters: '_-', tags: {A: {part: '1:'}, B: {part: ':-2'}}",
            "/a_b-c_d.t",
            {"A": "b-c_d", "B": "a_b"},
        ),
        ("delimiters: ']^\\', sample: 'x]y^z.t', tags: {A: {like: z}}", "/a^b]c.t", {"A": "c"}),
        ("of: file.name, delimiters: ., sample: a.b.c, tags: {A: {like: c}}", "/x.y.Z", {"A": "Z"}),
        (
            "tags: {A: {part: 0}, B: {file: name}, C: {parent: 2, optional: true}}",
            "/x/a.T",
            {"A": "a", "B": "a.T"},
        ),
        ("layout: '**/{A}_{B}.csv'", "/x/y/a_b.CSV", {"A": "a", "B": "b"}),
        ("of: file.name, layout: ['{A}-{B}.*', '{A}.*']", "/a.tar.gz", {"A": "a"}),
        ("layout: '/{A}/{A}-{B}'", "/x-y/x-y-z", {"A": "x-y", "B": "z"}),
        ("layout: '/{{{A}}}+(*)'", "/{a}+()", {"A": "a"}),
        ("layout: '/**/{A}/**/f'", "/x/x/f", {"A": "x"}),
        ("pattern: ['^(?<A>z)', '(?<A>\\d+)(?<B>x)?\\.']", "/r/ab12.t", {"A": "12"}),
        ("pairs: '='", "/a=1/b=x=y/c/a=2/d=/e=5", {"a": "2", "b": "x=y"}),
        (
            "of: file.stem, pairs: '-', delimiters: _",
            "/sub-01_ses-2_bold.nii.gz",
            {"sub": "01", "ses": "2"},
        ),
        (
            "delimiters: _, tags: {A: {part: 2}, B: {part: 1, optional: true}}",
            "/a__c.t",
            {"A": "c"},
        ),
        ("tags: {A: {parent: 0}, B: {parent: 1}}", "/x/y/a", {"A": "y", "B": "x"}),
        ("of: file.name, layout: ['{A}-{B}', '{A}']", "/a-b", {"A": "a", "B": "b"}),
        ("layout: '**/{A}.*'", "a.t", {"A": "a"}),
        ("pattern: ['(?<A>b)', '(?<A>a)']", "/ab", {"A": "b"}),
        ("pairs: '=', unescape: true", "/a%20b=x%2Fy%3D+%C3%A9/f", {"a b": "x/y=+é"}),
        ("pairs: '='", "/a=x%2Fy/f", {"a": "x%2Fy"}),
        ("pairs: '='", "/plain/x", {}),
    ],
)
def test_tags_from_paths(keys, path, expected):
    assert Mill(extract(keys)).tags(path) == expected


@pytest.mark.parametrize(
    ("keys", "path", "says"),
    [
        ("delimiters: _, sample: a_b.t, tags: {A: {part: 0}}", "/a_b_c.t", "has 3 parts"),
        ("delimiters: _, tags: {A: {part: 2}}", "/a_b.t", "`part: 2`"),
        ("delimiters: _, tags: {A: {part: 1}}", "/a_ _b.t", "optional: true"),
        ("delimiters: _, tags: {A: {part: '0:-3'}}", "/a_b.t", 'tag "A"'),
        ("tags: {A: {file: extension}}", "/README", "file: extension"),
        ("tags: {A: {parent: 1}}", "/x/a", "parent: 1"),
        ("layout: '/Run/{A}.*'", "/run/a.t", "does not fit the layout"),
        ("layout: '/{A}.t'", "/x/a.t", "does not fit the layout"),
        ("layout: '/*-{A}'", "/x/y-a", "does not fit the layout"),
        ("layout: '/{A}.t'", "/a.txt", "does not fit the layout"),
        ("layout: '/a{A}.t'", "/a.t", "does not fit the layout"),
        ("layout: '/{A}.*'", "/README", "does not fit the layout"),
        ("layout: '/{A}-{B}'", "/a-b-c", 'A="a-b" B="c"'),
        ("layout: '/**/{A}/**/f'", "/x/y/x/f", 'A="y"'),
        ("pattern: '(?<A>\\d)'", "/a", "does not fit the pattern"),
        ("pairs: '=', unescape: true", "/a=%E9/x", "not UTF-8"),
        ("of: file.version, pairs: '='", "/a", "no value"),
    ],
)
def test_paths_that_do_not_fit(keys, path, says):
    failure = Mill(extract(keys)).failure(path)
    assert (failure.stage, failure.code) == ("extract", "path_mismatch")
    assert says in failure.message


def test_folders_count_from_the_root():
    keys = "tags: {A: {folder: -1}, B: {folder: 0}, C: {folder: 2}}"
    assert Mill(extract(keys, "root: /a/b")).tags("/a/b/c/d/e") == {"A": "a", "B": "b", "C": "d"}


def test_pairs_use_the_template_and_a_tag_can_be_taken_apart_again():
    mill = Mill(
        """
        template: {Year: {type: integer, aliases: yr}, Lot no: {}}
        stages:
          - {type: extract, pairs: '='}
          - {type: extract, of: Lot no, layout: '{Line}.{Serial}'}
        """
    )
    expected = {"Year": 2021, "Lot no": "A.7", "Line": "A", "Serial": "7"}
    assert mill.tags("/year=1/YR=2021/lot no=A.7/f") == expected


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ("of: file.name", "needs one of: tags, layout, pattern, pairs"),
        ("layout: '{A}', pairs: '='", "cannot go with"),
        ("layout: '{A}', sample: x", "goes only with `tags`"),
        ("tags: {A: {folder: 0}}", "`root`"),
        ("tags: {A: {part: 1}}", "`delimiters`"),
        ("tags: {A: {like: x}}", "`sample`"),
        ("tags: {A: {part: x}}", "slice"),
        ("delimiters: _, sample: a_b.t, tags: {A: {part: 2}}", '0 "a", 1 "b"'),
        ("delimiters: _, sample: a_b.t, tags: {A: {like: c}}", "none of the sample's parts"),
        ("delimiters: _, sample: a_a.t, tags: {A: {like: a}}", "twice"),
        ("layout: 'a*'", "no hole"),
        ("layout: '{A'", "no hole"),
        ("layout: '{A}/**'", "**/"),
        ("layout: '{A}\\{B}'", "Write /"),
        ("pattern: '(a)'", "named group"),
        ("of: file.size, pattern: '(?<A>a)'", "not text"),
    ],
)
def test_wrong_settings_are_refused(keys, says):
    assert says in refusal(extract(keys))


LAYOUT = Mill(extract("of: file.name, layout: '*{A}-{N}*-{B}'", "template: {N: {type: integer}}"))


@given(
    st.lists(st.sampled_from(["a", "-", "-", "1", "1-", "b"]), min_size=1, max_size=8).map("".join)
)
def test_a_layout_fits_exactly_when_it_has_one_reading(name):
    cuts = (c for c in product(range(len(name)), repeat=4) if c[0] < c[1] < c[2] - 1 < c[3])
    readings = {
        (name[a:b], name[b + 1 : c], name[d + 1 :])
        for a, b, c, d in cuts
        if name[b] == name[d] == "-" and re.fullmatch("1+", name[b + 1 : c]) and name[d + 1 :]
    }
    if len(readings) == 1:
        [(a, n, b)] = readings
        assert LAYOUT.tags(f"/{name}") == {"A": a, "N": int(n), "B": b}
    else:
        assert ("several ways" in LAYOUT.failure(f"/{name}").message) == bool(readings)
