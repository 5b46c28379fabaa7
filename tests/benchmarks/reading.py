"""From file to events, against the bare library call that any reader has to make.

Each side runs in a process of its own, so that its peak memory is its own. tagmill's CPU time is
that of the worker and its children, and includes starting them.
"""

import asyncio
import csv
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tagmill.config.load import parse_config
from tagmill.demo.sample_files import invoice_csv, statements_pdf
from tagmill.events.message import PlainMessage
from tagmill.processor.processor import Processor
from tagmill.processor.runner import Runner
from tagmill.reading.content import Content
from tests.benchmarks.timing import BATCH
from tests.reading.pipelines import INVOICES, STATEMENTS, config_text
from tests.support.tools import PROJECT

PIPELINES = {"rows": "read: {format: table}", "invoices": INVOICES, "statements": STATEMENTS}
LINES_AN_INVOICE = 10
ROUNDS = 5  # what fresh memory costs varies severalfold on a virtual machine


def set_up(folder, pipeline):
    config = parse_config(config_text(folder, PIPELINES[pipeline]), folder / "tagmill.yaml")
    paths = sorted(folder.iterdir())
    return config, paths, [PlainMessage(json.dumps({"path": str(p)}).encode()) for p in paths]


def by_runner(folder, pipeline):
    config, _, messages = set_up(folder, pipeline)

    async def run():
        done = 0
        async with Runner(config) as runner:
            while done < len(messages):
                outcome = await runner.process(messages[done : done + BATCH])
                assert outcome.events and not outcome.failures, outcome.failures
                done += outcome.messages

    return lambda: asyncio.run(run())


def in_one_process(folder, pipeline):
    config, paths, messages = set_up(folder, pipeline)
    finish = Processor(config).finish

    def run():
        for path, message in zip(paths, messages, strict=True):
            assert finish(message, {0: Content(path.read_bytes())}).events

    return run


def dict_reader(folder, _):
    def run():
        with open(next(folder.iterdir()), newline="", encoding="utf-8") as file:
            for _ in csv.DictReader(file):
                pass

    return run


def pdfium_text(folder, _):
    import pypdfium2

    def run():
        for page in pypdfium2.PdfDocument(next(folder.iterdir())):
            page.get_textpage().get_text_range()

    return run


def report(work):
    """Print the CPU seconds of this process and its children, and the largest child's memory."""
    started = time.process_time()
    work()
    own, children = time.process_time() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    print(own + children.ru_utime + children.ru_stime, children.ru_maxrss * 1024 / 1e9)


def timed(side, folder, pipeline):
    command = [sys.executable, "-m", "tests.benchmarks.reading", side.__name__, folder, pipeline]
    seconds, gigabytes = subprocess.check_output(command, cwd=PROJECT).split()
    return float(seconds), float(gigabytes)


def row(case, figure, floor_name, floor, goal):
    return {
        "case": case,
        "tagmill": round(figure, 2),
        "against": floor_name,
        "its figure": round(floor, 2),
        "ratio": round(figure / floor, 2),
        "goal": goal if isinstance(goal, str) else f"at most {goal}",
    }


def measure():
    with tempfile.TemporaryDirectory() as scratch:

        def folder_with(data, count=1):
            folder = Path(tempfile.mkdtemp(dir=scratch))
            for number in range(count):
                (folder / f"{number}").write_bytes(data)
            return folder

        large = folder_with(invoice_csv(1_000_000 // LINES_AN_INVOICE, lines=LINES_AN_INVOICE))
        tenth = folder_with(invoice_csv(100_000 // LINES_AN_INVOICE, lines=LINES_AN_INVOICE))
        pdf = folder_with(statements_pdf(pages=5000))
        small = folder_with(invoice_csv(2), count=10_000)

        runs = [
            [
                timed(dict_reader, large, ""),
                timed(by_runner, large, "rows"),
                timed(by_runner, large, "invoices"),
                timed(by_runner, tenth, "invoices"),
                timed(pdfium_text, pdf, ""),
                timed(by_runner, pdf, "statements"),
                timed(in_one_process, small, "invoices"),
                timed(by_runner, small, "invoices"),
            ]
            for _ in range(ROUNDS)
        ]
    csv_floor, rows, invoices, tenth_invoices, pdf_floor, statements, small_floor, small_files = (
        median(seconds for seconds, _ in case) for case in zip(*runs, strict=True)
    )
    memory = max(gigabytes for run in runs for _, gigabytes in run)
    return [
        row("1,000,000 rows, CPU s", rows, "csv.DictReader", csv_floor, 4),
        row("the same as invoices with totals, CPU s", invoices, "csv.DictReader", csv_floor, 4),
        row("the same, CPU s", invoices, "100,000 rows", tenth_invoices, "about 10"),
        row("the same, peak GB", memory, "2 GB", 2, 1),
        row("5,000 pages as statements, CPU s", statements, "pypdfium2's text", pdf_floor, 1.3),
        row("10,000 small tables, CPU s", small_files, "no child process", small_floor, 2),
    ]


if __name__ == "__main__":
    name, folder, pipeline = sys.argv[1:]
    report(globals()[name](Path(folder), pipeline))
