import gzip
import io
import json
from decimal import Decimal
from hashlib import sha256

import pytest
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.pdfgen.canvas import Canvas

from tagmill.demo.sample_files import statements_pdf, text_pdf
from tagmill.model.errors import ConfigError
from tagmill.reading import unpacking
from tests.reading.pdfs import printed
from tests.reading.pipelines import STATEMENTS, configure, datapages, read, refusal, rows
from tests.reading.workbooks import workbook

PDF = "read: {format: pdf, text: Text}"
TEXT = "read: {format: text, text: Text}"
JSONL = "read: {format: jsonl}"
SIDECAR = "read: {format: sidecar}"


def test_a_print_run_becomes_one_event_for_each_customer():
    events = read(statements_pdf(3), STATEMENTS)
    assert [event["tags"] for event in events] == [
        {"Customer": str(1000 + pages), "Pages": pages} for pages in (1, 2, 3)
    ]
    assert [[p["number"] for p in datapages(e)] for e in events] == [[1], [2, 3], [4, 5, 6]]
    assert datapages(events[1])[0]["tags"] == {"Customer": "1002", "Region": "East"}
    assert events[0]["attributes"] == {"Title": "Monthly statements", "Author": "Accounts"}


def test_pdf_text_keeps_its_lines_and_hyphens():
    data = text_pdf([["Order type-", "two", "Zoë"], []])
    assert rows(data, PDF) == [{"Text": "Order type-\ntwo\nZoë"}, {}]
    assert rows(data, "read: {format: pdf}") == [{}, {}]


def test_an_unknown_character_is_not_taken_for_a_hyphen():
    unicode = b"2 beginbfchar <47> <D842DFB7> <51> <0000> endbfchar"
    data = text_pdf([["GG type-", "two aQb"]]).replace(b"/Type1", b"/Type1/ToUnicode 9 0 R")
    data += b"9 0 obj <</Length %d>> stream\n%b\nendstream endobj %%%%EOF" % (len(unicode), unicode)
    assert rows(data, PDF) == [{"Text": "𠮷𠮷 type-\ntwo a\ufffdb"}]


def test_what_is_filled_into_a_form_is_read():
    canvas = Canvas(file := io.BytesIO())
    canvas.drawString(72, 700, "Order")
    canvas.linkURL("next.pdf", (0, 0, 9, 9))
    canvas.acroForm.textfield(name="Customer", value="Zoë")
    canvas.acroForm.textfield(name="Note")
    canvas.acroForm.textfield(name="Draft", value="x", annotationFlags="hidden")
    canvas.acroForm.checkbox(name="Urgent", checked=True)
    canvas.showPage()
    canvas.save()
    assert rows(file.getvalue(), PDF) == [{"Text": "Order\nCustomer: Zoë\nUrgent: Yes"}]


def test_one_encrypted_pdf_does_not_give_its_name_to_the_next():
    assert "encrypted" in refusal(printed(encrypt="secret"), PDF)
    assert "has no pages" in refusal(text_pdf([]), PDF)


def test_a_pdf_that_opens_without_a_password_is_read():
    locked = printed(encrypt=StandardEncryption("", "owner", canModify=0))
    assert rows(locked, PDF) == rows(printed() + b"\0\r\n" * 999, PDF) == [{"Text": "Grüße"}]
    assert rows(printed() + b"<script>var obj</script>", PDF) == [{"Text": "Grüße"}]


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (statements_pdf(3)[:2000], "truncated"),
        (printed() + b"9 0 obj <<", "truncated"),
        (printed(encrypt="secret"), "encrypted"),
        (b"%PDF-1.4 nonsense %%EOF", "damaged"),
        (text_pdf([["\x02\x03" * 1000]]), "damaged at page 1"),
        (b"<html>", "not a PDF"),
        (b"", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_pdf_says_which(data, says):
    assert says in refusal(data, PDF).removeprefix("unreadable_file")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_text_pages(end, encoding):
    data = "a\né\n\f\fc\n\f\n".replace("\n", end).encode(encoding)
    assert rows(data, TEXT) == [{"Text": "a\né"}, {}, {"Text": "c"}]


def test_text_by_lines_with_typed_captures():
    pipeline = r"""
    template: {N: {type: integer}}
    read: {format: text, lines: 2, capture: {N: 'no (\w+)', Word: 'é\w*'}}
    """
    assert rows("no 1\ne\u0301te\u0301\nx\nno 2\ny", pipeline) == [
        {"N": 1, "Word": "été"},
        {"N": 2},
        {},
    ]
    assert refusal("\n\nno x", pipeline).startswith('bad_value: datapage 2: tag "N"')


def test_a_capture_loses_the_padding_of_a_fixed_width_line():
    pipeline = "read: {format: text, capture: {Name: 'Name:(.+)', Title: 'Name(s)?'}}"
    assert rows("Name:  Ann Li    \r\n", pipeline) == [{"Name": "Ann Li"}]


def test_a_capture_is_its_first_group():
    pipeline = r"read: {format: text, capture: {Mass: '(\d+) (kg|g)'}}"
    assert rows("5 kg, 7 g", pipeline) == [{"Mass": "5"}]


def test_a_capture_has_the_pattern_deadline():
    pipeline = "read: {format: text, capture: {X: '^(a|aa)+$'}}"
    assert refusal("a" * 80 + "!", pipeline, pattern_seconds=0.05).startswith("timeout")


def test_json_lines():
    text = '\ufeff{"a": {"b": 0.10}, "c": null}\r\n\r\n{"day": "2026-03-04", "t": "x\u2028y"}'
    assert rows(text, "template: {Day: {type: date}}\n" + JSONL) == [
        {"a_b": Decimal("0.10")},
        {"Day": "2026-03-04", "t": "x\u2028y"},
    ]


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ('{"a": ', "unreadable_file: datapage 2 (line 3): not JSON: it ends before"),
        ('{"é": NaN}', 'not JSON: invalid character in "{"é": NaN}"'),
        ("[1]", "unreadable_file: datapage 2 (line 3): not a JSON object"),
        ('{"a": [[1]]}', 'unreadable_file: datapage 2 (line 3): tag "a"'),
        ('{"a":' * 100_000, "limits.nesting"),
        ('{"a":' * 5000 + "1" + "}" * 5000, "limits.nesting"),
        ('{"a": 1e999999}', "limits.digits"),
    ],
    ids=range(7),
)
def test_a_bad_json_line_is_named(line, says):
    assert says in refusal("{}\n\n" + line, JSONL)


@pytest.mark.parametrize(
    ("sidecar", "tags", "numbers"),
    [
        ({"By": "op", "size": 3}, {"By": "op", "size": 3}, []),
        ({"tags": ["a"], "documents": 2}, {"tags": ["a"], "documents": 2}, []),
        ({"kind": "removed", "path": "/x", "tags": {"By": "op"}}, {"By": "op"}, []),
        ({"documents": [{"datapages": [{"number": "4"}, {}]}]}, {}, [4, 2]),
    ],
)
def test_a_sidecar_adds_tags_and_replaces_the_tree(sidecar, tags, numbers):
    sent = {"tags": {"Kept": "yes"}, "datapages": [{"number": 9}]}
    [event] = read(json.dumps(sidecar), SIDECAR, name="a.gz", event=sent)
    assert (event["kind"], event["tags"]) == ("created", {"Kept": "yes"} | tags)
    assert [page["number"] for page in datapages(event)] == numbers


@pytest.mark.parametrize("text", ["", "{", "[]", '{"datapages": [{"number": 0}]}'])
def test_a_bad_sidecar(text):
    assert refusal(text, SIDECAR).startswith("unreadable_file: the sidecar")


def test_a_checksum_is_of_the_file_as_stored():
    packed = gzip.compress(b"text")
    [event] = read(packed, "read: {format: text, checksum: Sum}", name="a.gz")
    assert event["tags"] == {"Sum": sha256(packed).hexdigest()}
    assert read(b"", "read: {checksum: Sum}")[0]["tags"] == {"Sum": sha256().hexdigest()}


def test_every_member_of_a_gz_file_is_read_and_checked(monkeypatch):
    packed = gzip.compress(b"one ") + gzip.compress(b"two")
    for kept in (100, 2):  # a large file is unpacked twice
        monkeypatch.setattr(unpacking, "_KEPT_WHILE_COUNTING", kept)
        assert rows(packed + bytes(512), TEXT, name="a.gz") == [{"Text": "one two"}]
    for damaged in (packed[:-4], packed[:-12], packed[:-8] + bytes(8), packed + b"junk"):
        assert "cut short or damaged" in refusal(damaged, TEXT, name="a.gz")


def test_on_error():
    [dropped] = read(b"x", "read: {format: pdf, on_error: drop}")
    [passed] = read(b"x", "read: {format: pdf, checksum: Sum, on_error: continue}")
    assert dropped["kind"] == "removed"
    assert passed["tags"] == {}
    assert [(e["stage"], e["code"]) for e in passed["errors"]] == [("read", "unreadable_file")]


@pytest.mark.parametrize(
    ("pipeline", "with_pages"),
    [
        ("read: {format: table}", lambda n: "a,b\n" + "1,2\n\n" * n),
        ("read: {format: table}", lambda n: workbook(S=[["a"]] + [[1]] * n)),
        (PDF, lambda n: statements_pdf(pages=n)),
        (TEXT, lambda n: "x\f" * n),
        ("read: {format: text, lines: 2}", lambda n: "x\ny\n" * n),
        (JSONL, lambda n: "{}\n\n" * n),
        (SIDECAR, lambda n: json.dumps({"datapages": [{}] * n})),
    ],
)
def test_the_limit_on_datapages_is_exact(pipeline, with_pages):
    assert len(rows(with_pages(3), pipeline, datapages=3)) == 3
    refused = refusal(with_pages(4), pipeline, datapages=3)
    assert refused.startswith("too_large") and "limits.datapages" in refused


def test_unpacked_size_and_width_are_limited():
    table = "read: {format: table}"
    assert "limits.file_bytes" in refusal(gzip.compress(b"x" * 101), TEXT, "a.gz", file_bytes=100)
    assert "limits.file_bytes" in refusal(workbook(S=[["a"]]), table, file_bytes=8000)
    assert "limits.tags" in refusal("a,b\n1,2\n1,2,3,4\n", table, tags=3)


@pytest.mark.parametrize(
    ("pipeline", "says"),
    [
        ("read: {}", "read: does nothing"),
        ("read: {format: pdf, sheet: A}", "read.sheet: goes only with `format: table`"),
        ("read: {checksum: Sum, wait: 0}", "read.wait: goes only with `format: sidecar`"),
        ("read: {format: text, encoding: hex}", "read.encoding: unknown encoding"),
        ("read: {format: text, capture: {A: '('}}", "read.capture.A:"),
        ("read: {format: table, separator: ab}", "read.separator:"),
        ("read: {format: sidecar, name: '{file.path}.json'}", "read.name:"),
        ("read: {format: sidecar, name: '../x.json'}", "beside its file"),
        ("read: {format: sidecar, name: '{file.name}'}", "fixed text"),
        ("source: 's3://*'\nread: {format: pdf}", "source: `read` cannot fetch"),
        ("source: gs://b\nread: {format: pdf}", "set `mount`"),
    ],
)
def test_wrong_settings_are_refused_at_load(pipeline, says):
    with pytest.raises(ConfigError) as refused:
        configure("/in", pipeline)
    assert says in str(refused.value)
