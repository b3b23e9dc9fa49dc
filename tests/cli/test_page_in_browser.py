"""The HTML pages, in headless Chromium."""

import html
import json
import re
import shutil
import subprocess

import pytest

from logs import scale, traceback
from support import BUILD, CORPUS, run

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")

HOSTILE = "</span></script><img src=x onerror=document.title=1>&amp"
LOG = (
    scale((2, 4, 8, 8)) * 9
    + scale((2, 5, 8, 8)) * 10
    + scale((2, 6, 8, 8))
    + traceback("cudnnScaleTensor", "BAD_PARAM", HOSTILE)
)

# Each script uses the page as a reader would, and sets `seen`.
READER = """
const input = document.querySelector('input'), table = input.nextElementSibling;
const column = index => [...table.tBodies[0].rows].filter(row => !row.hidden)
  .map(row => row.cells[index].textContent);
const seen = {text: document.body.innerText, images: document.images.length,
  fetched: performance.getEntriesByType('resource').length,
  failures: document.querySelectorAll('rect.failure').length};
const button = table.querySelectorAll('button')[1];
button.click(); seen.ascending = column(1);
button.click(); seen.descending = column(1);
input.value = 'SCALE 2x5x'; input.dispatchEvent(new Event('input')); seen.filtered = column(1);
"""

MEASURER = """
for (const part of document.querySelectorAll('details')) part.open = true;
const boxes = [...document.querySelectorAll('.box')];
const width = element => element.getBBox().width;
const seen = {boxes: boxes.length,
  overflowing: boxes.filter(box => width(box) > width(box.querySelector('rect'))).length,
  too_wide: document.documentElement.scrollWidth > innerWidth};
"""

RATIO_SORTER = """
const table = document.querySelector('input').nextElementSibling, rows = table.tBodies[0].rows;
['0.3', '1e-05', '0.25'].forEach((ratio, i) => rows[i].cells[4].textContent = ratio);
table.querySelectorAll('button')[4].click();
const seen = [...rows].map(row => row.cells[4].textContent);
"""

# Leaves that where --dump-dom shows it.
REPORTER = """
document.body.innerHTML = '<pre></pre>';
document.body.firstChild.textContent = JSON.stringify({seen});
"""


def read(page, folder, script=READER):
    file = folder / "page.html"
    file.write_text(page.replace("</body>", f"<script>{script}{REPORTER}</script></body>"))
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    flags += [f"--user-data-dir={folder / 'profile'}", "--host-resolver-rules=MAP * ~NOTFOUND"]
    dom = subprocess.check_output(
        ["chromium", *flags, "--dump-dom", file.as_uri()], text=True, timeout=120
    )
    return json.loads(html.unescape(re.search("<pre>({.*)</pre>", dom, re.S)[1]))["seen"]


def test_summary_page(tmp_path):
    seen = read(run("export", "--to", "html", "-", stdin=LOG).stdout, tmp_path)
    assert HOSTILE in seen["text"] and "cudnnScaleTensor (failed)" in seen["text"]
    assert (seen["images"], seen["fetched"], seen["failures"]) == (0, 0, 1)
    assert seen["ascending"] == ["1", "9", "10"] == seen["descending"][::-1]
    assert seen["filtered"] == ["10"]


def test_diff_page(tmp_path):
    other = tmp_path / "<img src=x>.log"
    other.write_text(scale((2, 4, 8, 8)) + scale((2, 6, 8, 8)))
    seen = read(run("diff", "--html", "-", other, stdin=LOG).stdout, tmp_path)
    assert "DIFFERENT" in seen["text"] and other.name in seen["text"]
    assert (seen["images"], seen["fetched"]) == (0, 0)
    assert seen["ascending"] == ["from the nearest: dimensions", "outcome"]
    assert seen["filtered"] == ["from the nearest: dimensions"]


def test_text_of_a_drawing_fits_its_boxes_and_the_page_fits_the_window(tmp_path):
    page = run("export", "--to", "html", CORPUS / "graphs/sdpa_fp8_bprop.log.zst").stdout
    seen = read(page, tmp_path, MEASURER)
    assert seen["boxes"] > 40 and (seen["overflowing"], seen["too_wide"]) == (0, False)


def test_numbers_are_sorted_by_their_value(tmp_path):
    log = tmp_path / "cudnn.log"
    log.write_text("".join(scale((2, channels, 8, 8)) for channels in (4, 5, 6)))
    page = subprocess.check_output([BUILD / "tests/made_up_replay", log, "libcudnn.so"], text=True)
    assert read(page, tmp_path, RATIO_SORTER) == ["1e-05", "0.25", "0.3"]
