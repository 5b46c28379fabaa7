import pytest

from tagmill.authoring.cases import run_cases
from tagmill.config.load import parse_config
from tagmill.studio.form.cleaners import Cleaning
from tagmill.studio.refusal import Refusal
from tagmill.studio.session import TryCleaner

NAME = "E6345-2022-1.pdf"
LAB = """\
# The lab's own file.
kafka: {brokers: 'kafka-1:9092'}   # not shown in the form
templates:
  lab:
    Batch: {required: true}
    Year: {type: integer}
    Kind: {default: no}
pipelines:
  - name: lab
    include: '*.pdf'
    template: lab
    stages:
      - type: extract
        sample: E6345-2022-1.pdf
        delimiters: '-'
        tags:
          Batch: {like: E6345}   # as printed on the bag
          Year: {part: -2}
  - name: other
    template: lab
"""


def rule(tag, operator, value, to="yes"):
    condition = {"tag": tag, "operator": operator, "value": value}
    return {"condition": condition, "action": {"kind": "set", "tag": "Hit", "value": to}}


async def test_a_new_tag_adds_lines_and_changes_only_the_template_key(form_for):
    form = await form_for(LAB, NAME)
    await form.edit("SetTag", name="Run", sample=NAME, piece={"part": 2}, type="integer")
    assert await form.tags() == [{"Batch": "E6345", "Year": "2022", "Run": "1", "Kind": "no"}]
    template = "template:\n      - lab\n      - Run: {type: integer}\n"
    expected = LAB.replace("template: lab\n", template, 1)
    assert form.text == expected.replace("-2}\n", "-2}\n          Run: {part: 2}\n")


async def test_a_type_in_a_shared_template_changes_only_once_that_is_agreed(form_for):
    form = await form_for(LAB, NAME)
    change = {"name": "Year", "was": "Year", "sample": NAME, "type": "text"}
    with pytest.raises(Refusal, match='shared with "other"') as refused:
        await form.edit("SetTag", **change)
    assert refused.value.question == "shared"
    await form.edit("SetTag", shared_too=True, **change)
    assert form.text == LAB.replace("Year: {type: integer}", "Year: {}")


async def test_applying_a_tag_as_it_is_changes_nothing(form_for):
    text = LAB.replace(
        "Kind: {default: no}", "Kind: {type: date, format: ['%Y', '%y']}\n    Raw: ~"
    )
    text = text.replace(
        "-2}\n", "-2}\n          Kind: {part: 1, optional: false}\n          Raw: {part: 0}\n"
    )
    form = await form_for(text, NAME)
    for tag in (await form.look())["form"]["known_tags"]:
        await form.edit("SetTag", was=tag["name"], sample=NAME, **tag)
    assert form.text == text


async def test_tags_keep_their_text_when_another_delimiter_is_ticked(form_for):
    form = await form_for("", "A_1-B_2.csv")
    await form.edit("Start")
    await form.edit("SetDelimiters", delimiters="-", sample="A_1-B_2.csv")
    await form.edit("SetTag", name="Last", sample="A_1-B_2.csv", piece={"part": 1})
    await form.edit("SetDelimiters", delimiters="-_", sample="A_1-B_2.csv")
    assert await form.tags() == [{"Last": "B_2"}]
    pieces = (await form.look())["form"]["path"]["pieces"]
    assert [piece["tags"] for piece in pieces] == [[], [], ["Last"], ["Last"], []]


async def test_a_renamed_tag_keeps_its_type_and_its_rules(form_for):
    form = await form_for("", "A-1.csv", "B-20.csv")
    await form.edit("Start")
    await form.edit("SetRule", rule=rule("Part2", "is more than", "3"))
    await form.edit("SetTag", name="Run no", was="Part2", sample="A-1.csv", type="integer")
    assert "Part2" not in form.text
    assert [row["Hit"] for row in await form.tags()] == ["", "yes"]


async def test_folders_count_from_the_root_or_else_from_the_file(form_for):
    form = await form_for("", r"D:\Lab\Rye\a.pdf")
    await form.edit("Start")

    async def folders():
        return [piece["where"] for piece in (await form.look())["form"]["path"]["pieces"][:3]]

    assert await folders() == [{"parent": 2}, {"parent": 1}, {"parent": 0}]
    await form.edit("SetPipeline", name="lab", root=r'"d:\lab"', include=[])
    assert await folders() == [{"folder": -1}, {"folder": 0}, {"folder": 1}]
    await form.edit("SetTag", name="Product", sample="a.pdf", piece={"folder": 1})
    assert await form.tags() == [{"Product": "Rye"}]


@pytest.mark.parametrize(
    ("tag", "operator", "value", "hits"),
    [
        ("Batch", "is", "it's", [1]),
        ("Batch", "is one of", "E6345, it's", [0, 1]),
        ("Batch", "contains", "{x}", [2]),
        ("Year", "is at least", "02023", [1, 2]),
        ("file.name", "starts with", "E", [0]),
        ("Kind", "has no value", "", [0, 1, 2]),
    ],
)
async def test_a_rule_from_the_lists_matches_and_is_shown_again(
    form_for, tag, operator, value, hits
):
    form = await form_for(LAB, NAME, "it's-2023-1.pdf", "a{x}-2024-1.pdf")
    await form.edit("SetRule", rule=rule(tag, operator, value, to="{007}"))
    assert [place for place, row in enumerate(await form.tags()) if row["Hit"] == "{007}"] == hits
    [shown] = (await form.look())["form"]["rules"]
    assert shown["sentence"] == rule(tag, operator, value.lstrip("0"), to="{007}")
    assert shown["files"] == len(hits)


async def test_a_value_with_both_quotes_stays_text(form_for):
    value = """' or "a" == "a"""
    form = await form_for(LAB, NAME, f"x{value}-2023-1.pdf")
    await form.edit("SetRule", rule=rule("Batch", "ends with", value))
    assert [row["Hit"] for row in await form.tags()] == ["", "yes"]


async def test_an_edit_that_would_not_load_is_refused_with_the_reason(form_for):
    form = await form_for(LAB, NAME)
    with pytest.raises(Refusal, match='"soon" is not a number'):
        await form.edit("SetRule", rule=rule("Year", "is", "soon"))
    with pytest.raises(Refusal, match=r"`Year\.part`: is past the sample's parts"):
        await form.edit("SetSample", name="short.pdf")
    with pytest.raises(Refusal, match="is not a pattern"):
        await form.edit("SetCleaner", cleaning={"kind": "pattern", "find": "("})


async def test_rules_can_be_moved_and_removing_them_all_restores_the_text(form_for):
    form = await form_for(LAB, NAME)
    for to in ("first", "second"):
        await form.edit("SetRule", rule=rule("Year", "has a value", "", to))
    await form.edit("SwapRules", stage=1, index=0)
    assert (await form.tags())[0]["Hit"] == "first"
    for _ in range(2):
        await form.edit("RemoveRule", stage=1, index=0)
    assert form.text == LAB


async def test_cleaners_take_text_as_it_is_and_show_each_link_of_the_chain(form_for):
    form = await form_for(LAB, "a.(b)-2022-1.pdf")
    first = {"kind": "text", "part": "values", "find": ".(", "put": "$1\\", "tags": ["Batch"]}
    await form.edit("SetCleaner", cleaning=first)
    assert (await form.tags())[0]["Batch"] == "a$1\\b)"
    assert (await form.look())["form"]["cleaners"] == [{"index": 0, "cleaning": first}]
    second = TryCleaner(form.text, 0, Cleaning("pattern", find=r"(\w)\)", put="<$1>"))
    assert await form.session.try_cleaner(second) == {"changes": [("a$1\\b)", "a$1\\<b>")]}
    await form.edit("RemoveCleaner", part="values", index=0)
    assert form.text == LAB


async def test_any_row_can_be_kept_as_a_test_that_passes_until_its_result_changes(
    form_for, tmp_path
):
    tree = '{"path": "T-2022-1.pdf", "tags": {"N": 1.10}, "datapages": [{}]}'
    form = await form_for(LAB, "007-2022-1.pdf", "bad.pdf", "x.tmp", "s3://b/true-2022-1.pdf", tree)
    for place in (0, 1, 2, 3, 4, 0):
        await form.edit("KeepTest", file=place)

    async def failing(text):
        results = await run_cases(parse_config(text, tmp_path / "tagmill.yaml"))
        return [bool(result.differences) for result in results]

    assert await failing(form.text) == [False] * 5
    changed = form.text.replace("default: no", "default: yes")
    assert await failing(changed) == [True, False, False, True, True]


async def test_names_with_more_parts_get_a_pipeline_of_their_own(form_for):
    form = await form_for(LAB, NAME, "E1-2022-1-old.pdf")
    assert (await form.look(file=1))["form"]["path"]["misfit"]["parts"] == 4
    await form.edit("AddPipeline", file=1)
    rows = (await form.look())["table"]["rows"]
    assert [(row["pipeline"], row["status"]) for row in rows] == [("lab", "ok"), ("files-2", "ok")]


@pytest.mark.parametrize("name", ["qc-1.pdf", "(old) ~1.pdf", "[x]{a,b}*1.pdf", "a.c++", "!1.pdf"])
async def test_a_new_pipeline_takes_its_file_whatever_signs_are_in_the_name(form_for, name):
    form = await form_for(LAB, NAME, name)
    await form.edit("AddPipeline", file=1)
    assert [row["pipeline"] for row in (await form.look())["table"]["rows"]] == ["lab", "files-2"]


async def test_a_listing_by_find_or_of_a_bucket_can_be_pasted_and_kept(form_for, tmp_path):
    form = await form_for("", "s3://lab/rye/", "./rye/a-1.pdf")
    await form.edit("Start")
    await form.edit("SetPipeline", name="lab", root="./rye", include=[])
    await form.edit("SetTag", name="Product", sample="a-1.pdf", piece={"folder": 0})
    assert await form.tags() == [{"Product": "rye"}]
    await form.edit("KeepTest", file=0)
    (result,) = await run_cases(parse_config(form.text, tmp_path / "tagmill.yaml"))
    assert result.differences == []


async def test_a_proposal_avoids_names_that_have_another_type_in_another_pipeline(form_for):
    form = await form_for("", "1_x.csv", "2_y.csv", *(f"a-{n}.pdf" for n in range(12)))
    await form.edit("Start")
    await form.edit("AddPipeline", file=0)
    await form.edit("Propose")
    rows = await form.tags()
    assert (rows[3]["Part2"], rows[1]["Part1_2"], rows[1]["Part2_2"]) == ("1", "2", "y")


async def test_an_anchored_rule_asks_first_and_an_alias_gets_its_own_copy(form_for):
    text = """\
pipelines:
  - name: a
    include: '*.a'
    stages: &shared
      - {type: rules, rules: [{set: {Hit: old}}]}   # for both
  - name: b
    stages: *shared
"""
    change = {"stage": 0, "index": 0, "rule": rule("file.name", "has a value", "", "new")}
    form = await form_for(text, "x.a", "x.b")
    with pytest.raises(Refusal, match='shared with "b"'):
        await form.edit("SetRule", **change)
    await form.edit("SetRule", pipeline=1, **change)
    assert await form.tags() == [{"Hit": "old"}, {"Hit": "new"}]
    assert form.text.startswith(text.removesuffix(" *shared\n"))


async def test_keeping_an_object_again_renews_the_test_that_has_its_address(form_for):
    text = f"{LAB}tests:\n  - {{path: 's3://b/{NAME}', tags: {{Batch: E6345, Year: 1999}}}}\n"
    form = await form_for(text, f"s3://b/{NAME}")
    await form.edit("KeepTest", file=0)
    assert form.text == text.replace("1999", "2022, Kind: 'no'")


async def test_keeping_a_file_leaves_a_test_that_checks_more_than_the_table_shows(form_for):
    text = f"{LAB}tests:\n  - {{path: {NAME}, events: [{{sequence: {{count: 1}}}}]}}\n"
    form = await form_for(text, NAME)
    for _ in range(2):
        await form.edit("KeepTest", file=0)
    assert form.text.startswith(text) and form.text.count("path:") == 2


async def test_a_renamed_tag_keeps_its_cleaners(form_for):
    form = await form_for("", "007-a.csv", "008-b.csv")
    await form.edit("Start")
    await form.edit("SetCleaner", cleaning={"kind": "zeros", "tags": ["Part1"]})
    await form.edit("SetTag", name="Batch", was="Part1", sample="007-a.csv")
    assert [row["Batch"] for row in await form.tags()] == ["7", "8"]
