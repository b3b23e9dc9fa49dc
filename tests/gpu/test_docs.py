"""The examples in the manual that need a GPU."""

import os
from pathlib import Path

import pytest

import examples


@pytest.mark.parametrize(
    "page",
    [page for page in examples.PAGES if examples.NEEDS_GPU in page.read_text()],
    ids=lambda page: page.name,
)
def test_sessions_print_what_they_show(here, tmp_path, page):
    path = f"{Path(here['library']).parent}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    examples.check_sessions(page, tmp_path, with_gpu=True, LD_LIBRARY_PATH=path)
