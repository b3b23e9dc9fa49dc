import os

import numpy as np
import pytest

from reference import Graph
from support import NOT_REPORTED


@pytest.fixture
def g(tmp_path):
    """An empty graph, whose reference is evaluated on the host."""
    return Graph(tmp_path)


@pytest.fixture
def normal():
    generator = np.random.default_rng(1)
    return lambda *dims: generator.standard_normal(dims)


@pytest.fixture
def files(tmp_path):
    """Writes each text into a file, and gives the paths."""

    def write(*texts):
        for number, text in enumerate(texts):
            (tmp_path / str(number)).write_text(text)
        return [tmp_path / str(number) for number in range(len(texts))]

    return write


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """CI installs all that a test can need, so there a skip would hide a broken set-up."""
    report = (yield).get_result()
    if (
        report.skipped
        and os.environ.get("CUDNNLOG_NO_SKIPS")
        and NOT_REPORTED not in report.longreprtext
    ):
        report.outcome = "failed"
