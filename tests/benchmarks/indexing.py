"""How `--docs` grows with its input: `python -m tests.benchmarks.indexing`."""

import itertools
import os
import random
import re
import string
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from patternbook.app.documents import open_documents
from tests.samples import write_pdf

from .table import HEADER, Row

WORDS_A_PAGE = 400
USUAL_PAGES = 1_000
MOST_GROWTH = 12  # for ten times the input, with room for noise


def pages():
    """Made-up words, a few common and most rare, as in real text."""
    chance = random.Random(0)
    words = [
        "".join(chance.choices(string.ascii_lowercase, k=chance.randint(3, 9)))
        for _ in range(30_000)
    ]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    for number in itertools.count():
        text = " ".join(chance.choices(words, cum_weights=weights, k=WORDS_A_PAGE))
        yield f"marker{number} {text}."


def cells(texts):
    """A table with five rows of four cells for each text."""
    yield ["one", "two", "three", "four"]
    for words in map(str.split, texts):
        for row in range(0, WORDS_A_PAGE, 80):
            yield [" ".join(words[at : at + 20]) for at in range(row, row + 80, 20)]


def write_word(path, texts):
    import docx

    document = docx.Document()
    last = document.add_paragraph()
    for text in texts:
        last.insert_paragraph_before(text)
    document.save(path)


def write_slides(path, texts):
    """A slide for five pages, since the writer slows down with their number."""
    import pptx

    deck = pptx.Presentation()
    for at in range(0, len(texts), 5):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.placeholders[1].text = "\n".join(texts[at : at + 5])
    deck.save(path)


def write_excel(path, texts):
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in cells(texts):
        sheet.append(row)
    book.save(path)


def write_html(path, texts):
    rows = (f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in cells(texts))
    path.write_text(f"<table>{''.join(rows)}</table>")


WRITERS = {
    "pdf": write_pdf,
    "docx": write_word,
    "pptx": write_slides,
    "xlsx": write_excel,
    "html": write_html,
    "csv": lambda path, texts: path.write_text("\n".join(map(",".join, cells(texts)))),
    "md": lambda path, texts: path.write_text("\n\n".join(texts)),
}


def fill_folder(folder, texts):
    """Files of ten pages, in each format by turns."""
    for at, kind in zip(range(0, len(texts), 10), itertools.cycle(WRITERS)):
        WRITERS[kind](folder / f"{at}.{kind}", texts[at : at + 10])


def indexed(folder, last_page):
    """Seconds of CPU time and the process's peak megabytes. It needs Linux."""
    os.environ["PATTERNBOOK_CACHE"] = str(folder / ".cache")
    problems, start = [], time.process_time()
    index = open_documents(folder, problems.append, lambda done, total: None)
    seconds = time.process_time() - start
    assert index.invoke(f"marker{last_page}") and not problems, problems
    index.close()
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return seconds, int(peak[1]) / 1000


def in_a_new_process(*arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(indexed, *arguments).result()


def growth(what, fill, texts):
    results = []
    for count in (USUAL_PAGES, 10 * USUAL_PAGES):
        with tempfile.TemporaryDirectory() as folder:
            fill(Path(folder), texts[:count])
            results.append(in_a_new_process(Path(folder), count - 1))
            if fill is fill_folder and count > USUAL_PAGES:
                again = f"; {in_a_new_process(Path(folder), count - 1)[0]:.1f} s when unchanged"
    (seconds, memory), (more_seconds, more_memory) = results
    detail = f"{seconds:.1f} s, {more_seconds:.1f} s{again if fill is fill_folder else ''}"
    yield Row(f"Time, {what}", more_seconds / seconds, detail, at_most=MOST_GROWTH)
    detail = f"{memory:.0f} MB, {more_memory:.0f} MB"
    yield Row(f"Memory, {what}", more_memory / memory, detail, at_most=MOST_GROWTH)


def measure():
    texts = list(itertools.islice(pages(), 10 * USUAL_PAGES))
    yield from growth("a folder", fill_folder, texts)
    for kind, write in WRITERS.items():

        def fill(folder, texts, kind=kind, write=write):
            write(folder / f"all.{kind}", texts)

        yield from growth(f"one `.{kind}` file", fill, texts)


if __name__ == "__main__":
    print(HEADER)
    all_met = True
    for row in measure():
        print(row, flush=True)
        all_met &= row.is_met
    sys.exit(0 if all_met else 1)
