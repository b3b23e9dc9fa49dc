"""The HTML pages, in headless Chromium."""

import html
import json
import re
import shutil
import subprocess

import pytest

from logs import scale, traceback
from support import run

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")

HOSTILE = "</span></script><img src=x onerror=document.title=1>&amp"
LOG = (
    scale((2, 4, 8, 8)) * 9
    + scale((2, 5, 8, 8)) * 10
    + scale((2, 6, 8, 8))
    + traceback("cudnnScaleTensor", "BAD_PARAM", HOSTILE)
)

# Uses the page as a reader would, and leaves what it saw where --dump-dom shows it.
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
document.body.innerHTML = '<pre></pre>';
document.body.firstChild.textContent = JSON.stringify(seen);
"""


def read(page, folder):
    file = folder / "page.html"
    file.write_text(page.replace("</body>", f"<script>{READER}</script></body>"))
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    flags += [f"--user-data-dir={folder / 'profile'}", "--host-resolver-rules=MAP * ~NOTFOUND"]
    dom = subprocess.check_output(
        ["chromium", *flags, "--dump-dom", file.as_uri()], text=True, timeout=120
    )
    return json.loads(html.unescape(re.search("<pre>({.*)</pre>", dom, re.S)[1]))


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
