import os

import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """CI has everything that a test can need, so there a skip would hide a broken set-up."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("CUDNNLOG_NO_SKIPS"):
        report.outcome = "failed"
