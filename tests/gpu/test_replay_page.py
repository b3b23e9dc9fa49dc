"""The page of a real replay."""

from pathlib import Path

import pytest

import pages
from support import SAMPLES, run

HALF_FILTER = SAMPLES / "half_bwd_filter_algo1-v7605.log"


@pytest.fixture
def page_of(cudnn, here):
    def go(code, *words):
        done = run("replay", "--html", *cudnn, *words)
        assert done.returncode == code, done.stderr
        assert str(SAMPLES) not in done.stdout
        assert str(Path(here["library"]).parent) not in done.stdout
        return pages.parse(done.stdout)

    return go


def test_reproduced_failure(page_of, here):
    page = page_of(1, SAMPLES / "wrong_shape.log")
    assert page.paragraph("VERDICT").startswith("reproduced")
    assert Path(here["library"]).name in page.paragraph("HERE")
    (call,) = page.all(".call")
    assert "cudnnConvolutionForward (call 16" in call.all("h2")[0].text


def test_failed_check_shows_its_call(page_of):
    page = page_of(1, "--check", "--scale", 100, HALF_FILTER)
    assert page.paragraph("VERDICT").startswith("failed")
    assert "NaN or Inf" in page.column("result")[0]
    (call,) = page.all(".call")
    assert "fails in the replay: cudnnConvolutionBackwardFilter" in call.all("h2")[0].text


def test_charts_of_the_timings_and_the_sweep(page_of):
    page = page_of(0, "--bench", "--sweep", "--last", 1, SAMPLES / "convolution_graph.log")
    (timing,) = page.table("share")
    assert (timing["share"].text, timing[""].bar()) == ("100.0%", 100)
    (sweep,) = page.all(".sweep")
    rows = [row for row in sweep.table("workspace") if "workspace" in row]
    bars = [row[""].bar() for row in rows]
    assert len(bars) > 1 and bars == sorted(bars) and bars[-1] == 100
    assert sum("as logged" in row["choice"].text for row in rows) == 1
