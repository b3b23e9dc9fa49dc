"""Real logs against their right answers."""

import pytest

from support import (
    CORPUS,
    EXPECTED,
    corpus_file,
    corpus_logs,
    plan,
    run,
    summary,
    table_rows,
)


def computing(functions):
    rows = table_rows("function")
    return {name: count for name, count in functions.items() if rows[name][0] == "compute"}


@pytest.mark.parametrize("name", sorted(EXPECTED))
def test_summary_is_as_expected(name):
    expected, result = EXPECTED[name], summary(corpus_file(name))
    assert result["cudnn_versions"] == [expected["cudnn"]]
    assert computing(result["functions"]) == expected["calls"]
    first = [
        {key: entry[key] for key in ("function", "status")} for entry in result["failures"][:1]
    ]
    assert first == ([expected["failure"]] if expected["failure"] else [])


@pytest.mark.parametrize("name", corpus_logs("h100", "h200", "graphs"))
def test_healthy_log_is_planned_whole(name):
    result = plan(CORPUS / name)
    assert (result["verdict"], result["skipped"]) == ("planned", [])
    assert computing(result["functions"]) == EXPECTED[name]["calls"]


@pytest.mark.parametrize("name", corpus_logs("versions"))
def test_odd_log_is_read_by_every_command(name):
    assert summary(CORPUS / name)["functions"]
    assert run("dump", CORPUS / name).returncode == 0
    assert plan(CORPUS / name)["exit"] in (0, 4)
