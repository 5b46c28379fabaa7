"""The page in Chromium, against `tagmill studio` as a user starts it."""

import json
import subprocess
import threading
from contextlib import ExitStack
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from playwright.sync_api import expect

from tagmill.demo.sample_files import statements_pdf
from tests.studio.rig import chromium, studio
from tests.support.tools import TAGMILL

pytestmark = pytest.mark.full

NAME = "E6345-2022-1.pdf"
TEMPLATE = """\
# Agreed with the archive.
templates:
  lab:
    BatchNumber: {required: true}   # as on the bag
    DataType: {allowed: [rawdata, Report]}
"""
STATEMENTS = r"""
pipelines:
  - name: statements
    root: ./print
    read:
      format: pdf
      capture: {Customer: 'Customer no\. (\d+)', Region: 'Region: (\w+)'}
    stages:
      - {type: levels, document: {begins: changed(Customer)}}
      - {type: filter, document: Region != 'East'}
      - {type: sequence, level: document, every: 1}
    clean:
      values: [{regex: '^10', replace: C}]
"""


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=60_000)
    with chromium() as browser:
        yield browser


@pytest.fixture
def start(browser, tmp_path):
    """Opens Studio. The page must then throw nothing, and ask no other address for anything."""
    mishaps = []

    def start(*arguments):
        address = stack.enter_context(studio(tmp_path, *arguments))
        context = stack.enter_context(browser.new_context(viewport={"width": 1440, "height": 900}))
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", mishaps.append)
        page.on("console", lambda m: "Content Security" in m.text and mishaps.append(m.text))
        page.on("request", lambda r: r.url.startswith(address) or mishaps.append(r.url))
        page.goto(address)
        return page

    with ExitStack() as stack:
        yield start
    assert not mishaps


def click(within, name, exact=False):
    within.get_by_role("button", name=name, exact=exact).first.click()


def answer(page, *choices):
    """Clicks these in the dialog, each a button or a group's name and a button, and applies it."""
    dialog = page.get_by_role("dialog")
    for choice in choices:
        *group, name = choice.split(": ")
        click(dialog.get_by_role("group", name=group[0]) if group else dialog, name, exact=True)
    click(dialog, "Apply")
    expect(dialog).to_have_count(0)


def paste(page, *lines):
    page.get_by_label("File names").evaluate("(box, text) => box.value = text", "\n".join(lines))
    click(page, "Start")


def save(page):
    click(page, "Save", exact=True)
    expect(page.get_by_text("All changes saved")).to_be_visible()


def tagmill(folder, *arguments, input=None):
    done = subprocess.run([TAGMILL, *arguments], cwd=folder, input=input, capture_output=True)
    assert done.returncode == 0, done
    return done.stdout


def enriched(folder, path):
    return json.loads(tagmill(folder, "enrich", "--paths", input=path.encode()))["tags"]


@pytest.mark.parametrize(("before", "batch"), [("", "Batch"), (TEMPLATE, "BatchNumber")])
def test_clicks_alone_lead_from_a_name_to_a_saved_and_tested_file(start, tmp_path, before, batch):
    file = tmp_path / "tagmill.yaml"
    if before:
        file.write_text(before)
    page = start()
    click(page, f"Try it with {NAME}")
    page.get_by_label("dash").uncheck()
    expect(page.get_by_role("button", name="part E6345-2022-1")).to_be_visible()
    page.get_by_label("dash").check()
    for piece, tag in (("part E6345:", batch), ("part 2022", "Year"), ("extension", "DataType")):
        click(page, piece)
        answer(page, tag)
    click(page, "Add rule")
    answer(page, "Seen: .pdf", "Such as: Report")
    expect(page.get_by_role("region", name="Rules")).to_contain_text("to Report1 file")
    click(page, "Keep as test")
    expect(page.get_by_text("1 of 1 pass")).to_be_visible()
    save(page)

    assert file.read_text().startswith(before) and "DataType: Report}" in file.read_text()
    assert NAME in file.read_text().partition("tests:")[2]
    tagmill(tmp_path, "test")
    assert enriched(tmp_path, "F7-2031-4.PDF") == {batch: "F7", "Year": 2031, "DataType": "Report"}


def test_the_keyboard_alone_does_too(start, tmp_path):
    page = start()
    keys = page.keyboard

    def tab_to(name):
        wanted = page.get_by_role("button", name=name).first
        for _ in range(40):
            if wanted.evaluate("element => element === document.activeElement"):
                return keys.press("Enter")
            keys.press("Tab")
        raise AssertionError(f"Tab does not reach {name}")

    expect(page.get_by_label("File names")).to_be_focused()
    keys.type(f"{NAME}\n")
    expect(page.get_by_role("button", name="part E6345")).to_be_focused()
    for key, shown in (("Control+z", False), ("Control+Shift+z", True)):
        keys.press(key)
        expect(page.get_by_role("region", name="The chosen file")).to_be_visible(visible=shown)
    tab_to("part 2022")
    keys.type("Harvest\n")
    expect(page.get_by_role("button", name="part 2022: Harvest")).to_be_focused()
    tab_to("Keep as test")
    expect(page.get_by_text("1 of 1 pass")).to_be_visible()
    keys.press("Control+s")
    expect(page.get_by_text("All changes saved")).to_be_visible()
    assert enriched(tmp_path, NAME) == {"Harvest": 2022}


def test_markup_in_a_name_or_a_value_stays_text(start, tmp_path):
    markup = "<script>alert(1)<script><img src=x onerror=alert(2)>"
    (tmp_path / "in").mkdir()
    for ending in ("", *(f"-{n}" for n in range(1, 9))):
        (tmp_path / "in" / f"{markup}{ending}.pdf").touch()
    page = start("--scan", "in")
    alerts = []
    page.on("dialog", lambda dialog: (alerts.append(dialog.message), dialog.dismiss()))
    expect(page.get_by_role("rowheader").first).to_contain_text(f"{markup}-1.pdf")
    page.get_by_label("Split the name at").get_by_label("space").uncheck()
    page.get_by_label("Split the name at").get_by_label("=").uncheck()
    click(page, f"part {markup}:")
    expect(page.get_by_role("dialog")).to_contain_text(f"What is {markup}?")
    page.get_by_role("dialog").get_by_label("Tag", exact=True).fill("<b>Tag</b>")
    answer(page)
    click(page, "Keep as test")
    for region in ("Pieces of the path", "Files", "The chosen file", "Tests"):
        expect(page.get_by_role("region", name=region)).to_contain_text(markup)
    expect(page.get_by_role("columnheader", name="<b>Tag</b>")).to_be_visible()
    assert page.locator(":is(main, aside) :is(script, img)").count() == 0
    assert not alerts


def test_a_page_of_another_origin_cannot_save_even_with_the_address(start, tmp_path):
    own = start()
    save_it = """address => fetch(address + "api/save", {
        method: "POST", mode: "no-cors", body: '{"text": "pipelines: [{name: p}]", "revision": ""}'
    }).catch(() => null)"""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        foreign = own.context.new_page()
        foreign.goto(f"http://127.0.0.1:{server.server_port}/")
    with foreign.expect_request(lambda request: request.url.endswith("api/save")):
        foreign.evaluate(save_it, own.url)
    assert not (tmp_path / "tagmill.yaml").exists()
    own.evaluate(save_it, own.url)
    assert (tmp_path / "tagmill.yaml").exists()


def test_ten_thousand_paths_follow_the_text_and_survive_a_runaway_pattern(start):
    page = start()
    names = (f"{'E' * 50}{n}-2022-{n % 9}{'-old' * (n % 100 == 0)}.pdf" for n in range(10_000))
    paste(page, *names)
    expect(page.get_by_text("9,900 of 10,000 fit")).to_be_visible()
    click(page, "The name has 4 parts instead of 3")
    expect(page.get_by_text("1–50 of 100")).to_be_visible()

    text = page.get_by_label("Configuration text")
    good = text.input_value()
    text.fill(good.replace("delimiters", "delimters"))
    line = good.partition("delimiters")[0].count("\n") + 1
    expect(page.locator("#problems")).to_contain_text(f"Line {line}")
    expect(page.locator("#text-lines .wrong")).to_contain_text("delimters")
    expect(page.get_by_role("button", name="Save", exact=True)).to_be_disabled()

    text.fill(good + "    clean: {values: [{regex: '^(E|EE|E)+$', replace: ''}]}\n")
    expect(page.get_by_text("Stopped early")).to_be_visible()
    click(page, "Remove cleaner 1")
    expect(page.get_by_text("9,900 of 10,000 fit")).to_be_visible()

    click(page, "Add cleaner")
    page.get_by_label("Look for").fill("E" * 49)
    expect(page.get_by_role("dialog")).to_contain_text(f"{'E' * 50}1 → E1")
    answer(page)
    expect(page.get_by_role("cell", name="E1", exact=True)).to_be_visible()
    click(page, "Undo")
    expect(page.get_by_role("cell", name="E1", exact=True)).to_have_count(0)


def test_a_tree_is_shown_after_each_stage_with_its_sequences_and_events(start, tmp_path):
    (tmp_path / "tagmill.yaml").write_text(STATEMENTS)
    (tmp_path / "print").mkdir()
    (tmp_path / "print/march.pdf").write_bytes(statements_pdf(3))
    page = start("--scan", "print")
    steps = page.get_by_role("region", name="The chosen file")
    for step, documents, unselected in (
        ("Read the file", 1, 0),
        ("Regroup", 3, 0),
        ("Filter", 3, 1),
    ):
        click(steps, step)
        expect(steps.locator(".document")).to_have_count(documents)
        expect(steps.locator(".document.unselected")).to_have_count(unselected)
        expect(steps.locator(".datapage")).to_have_count(6)
    click(steps, "Split")
    sequences = steps.get_by_role("list", name="Sequences").get_by_role("listitem")
    expect(sequences).to_have_text(["Event 1 page 1", "Event 2 pages 4-6"])
    click(steps, "Result")
    click(steps, "Event 2")
    published = tagmill(tmp_path, "enrich", "--scan", "print").splitlines()
    assert json.loads(steps.locator("pre").text_content()) == json.loads(published[1])
    expect(page.get_by_role("region", name="Cleaners")).to_contain_text("1001 → C01")
    click(page, "Keep as test")
    expect(page.get_by_text("1 of 1 pass")).to_be_visible()
    text = page.get_by_label("Configuration text")
    assert "path: './print/march.pdf'" in text.input_value()

    text.fill(STATEMENTS.replace("Region: (", "Area: ("))
    expect(steps).to_contain_text("Region was found on no page")
    click(steps, "Read the file")
    expect(steps.locator("pre").first).to_contain_text("Customer no. 1001\nRegion: North")


def test_a_click_on_a_list_that_is_out_of_date_removes_nothing_else(start, tmp_path):
    rules = [{"set": {tag: "x"}} for tag in "ABC"]
    pipeline = {"name": "p", "stages": [{"type": "rules", "rules": rules}]}
    (tmp_path / "tagmill.yaml").write_text(json.dumps({"pipelines": [pipeline]}))
    page = start()
    removers = page.get_by_role("button", name="Remove rule")
    expect(removers).to_have_count(3)
    removers.evaluate_all("buttons => buttons.slice(0, 2).forEach(button => button.click())")
    expect(page.get_by_text("Please try again")).to_be_visible()
    expect(page.locator("#rules .sentence")).to_have_text([f"Always set {t} to x" for t in "BC"])


def test_a_change_on_disk_is_kept_and_can_be_loaded(start, tmp_path):
    page = start()
    paste(page, NAME)
    expect(page.get_by_text("1 of 1 fit")).to_be_visible()
    theirs = "pipelines: [{name: theirs}]\n"
    (tmp_path / "tagmill.yaml").write_text(theirs)
    click(page, "Save", exact=True)
    with page.expect_download() as download:
        click(page.get_by_role("dialog"), "Download my version")
    assert NAME in download.value.path().read_text()
    click(page, "Load the file")
    expect(page.get_by_label("Configuration text")).to_have_value(theirs)
    assert (tmp_path / "tagmill.yaml").read_text() == theirs
