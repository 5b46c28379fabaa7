from decimal import Decimal

import pytest

from tests.support.engine import Mill, datapages, pages, refusal

TEMPLATE = "template: {Id: {type: integer}, Site: {}, Price: {type: number, aliases: EUR}}"
TABLE = b"Number,Site,eur,Note\n007,north,1.50,\n7,south,2,old\n"


def lookup(keys):
    return f"{TEMPLATE}\nstages: [{{type: lookup, table: t.csv, {keys}}}]"


def test_keys_are_compared_in_their_types_and_filled_cells_become_tags():
    mill = Mill(lookup("key: {Id: number, Site: Site}, level: datapage"), tables={"t.csv": TABLE})
    event = mill.event(tags={"Id": "7"}, datapages=pages(Site=["north", "south"]))
    assert [page["tags"] for page in datapages(event)] == [
        {"Site": "north", "Price": Decimal("1.5")},
        {"Site": "south", "Price": 2, "Note": "old"},
    ]


@pytest.mark.parametrize(("tags", "says"), [({"Site": "west"}, '"west"'), ({}, "no value")])
def test_no_row_or_no_key_fails_unless_optional(tags, says):
    failure = Mill(lookup("key: Site"), tables={"t.csv": TABLE}).failure(tags=tags)
    assert (failure.stage, failure.code) == ("lookup", "bad_value")
    assert says in failure.message
    assert (
        Mill(lookup("key: Site, optional: true"), tables={"t.csv": TABLE}).tags(tags=tags) == tags
    )


def test_rows_without_a_key_are_no_match_for_an_absent_tag_and_no_repeats():
    table = b"Site,Note\nnorth,a\n,subtotal\n,total\n"
    assert Mill(lookup("key: Site, optional: true"), tables={"t.csv": table}).tags() == {}


@pytest.mark.parametrize(
    ("keys", "table", "says"),
    [
        ("key: {Id: Number}", TABLE, "row 2 repeats the key"),
        ("key: Id", b"Id,Price\n1,cheap\n", 'row 1: tag "Price"'),
        ("key: Id", b"Id;Price\n1;1.234\n", "decimal"),
        ("key: {Id: Nummer}", TABLE, "Nummer"),
        ("key: Sitte", TABLE, '"Site"'),
    ],
)
def test_wrong_tables_are_refused_at_load(keys, table, says):
    assert says in refusal(lookup(keys), tables={"t.csv": table})


def test_after_a_sequence_each_event_gets_its_own_row():
    stages = "{type: sequence, level: datapage, every: 1}, {type: lookup, table: t.csv, key: Site}"
    mill = Mill(f"{TEMPLATE}\nstages: [{stages}]", tables={"t.csv": TABLE})
    events = mill.events(datapages=pages(Site=["south", "north"]))
    assert [event["tags"].get("Note") for event in events] == ["old", None]
