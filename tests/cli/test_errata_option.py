"""What replay --errata does before it needs a GPU. tests/unit/test_errata.c has its policy."""

import shutil

import pytest

from support import SAMPLES, run

LOG = SAMPLES / "convolution_graph.log"
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--dry-run"], "needs a real replay"),
        (["--cudnn", "a", "--cudnn", "b"], "under one cuDNN"),
        (["--stress"], "with --fill"),
        (["--free-memory", "0"], "--free-memory"),
    ],
)
def test_options_that_do_not_go_with_it(tmp_path, words, message):
    done = run("replay", "--sweep", "--errata", tmp_path / "errata.json", *words, LOG)
    assert done.returncode == 2 and message in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_file_that_cannot_be_written_is_refused_before_the_sweep(tmp_path):
    done = run("replay", "--errata", tmp_path / "absent/errata.json", LOG, env=NO_GPU)
    assert done.returncode == 2 and "absent/errata.json" in done.stderr


def test_the_log_is_not_written_over(tmp_path):
    log = shutil.copy(LOG, tmp_path)
    assert run("replay", "--errata", log, log, env=NO_GPU).returncode == 2
    assert (tmp_path / LOG.name).read_bytes() == LOG.read_bytes()


def test_an_earlier_file_stays_if_there_is_no_gpu(tmp_path):
    errata = tmp_path / "errata.json"
    errata.write_text("earlier")
    assert run("replay", "--errata", errata, LOG, env=NO_GPU).returncode == 3
    assert list(tmp_path.iterdir()) == [errata] and errata.read_text() == "earlier"
