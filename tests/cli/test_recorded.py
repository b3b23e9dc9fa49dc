"""The record that `record --light` and `--tensors` add to each call."""

from logs import record, scale, traceback
from recorded import digest, facts, returned, size
from support import dump, run, summary


def test_the_record_belongs_to_the_call_of_its_thread():
    log = (
        scale(thread=1)
        + scale(thread=2)
        + facts(*returned("BAD_PARAM"), thread=1)
        + facts(*returned(), thread=2)
    )
    assert [(call["thread"], call["status"], call["nested"]) for call in dump("-", stdin=log)] == [
        (1, "CUDNN_STATUS_BAD_PARAM", []),
        (2, "CUDNN_STATUS_SUCCESS", []),
    ]
    assert run("dump", "--raw", "-", stdin=log).stdout.count("cudnnlogRecorderInternal") == 2


def test_the_returned_status_overrides_a_traceback():
    log = scale() + traceback("cudnnScaleTensor", "BAD_PARAM", "x") + facts(*returned())
    assert summary("-", stdin=log)["failures"] == []


def test_a_call_that_changes_nothing_gets_its_own_record():
    log = record("cudnnGetVersion") + facts(*returned()) + scale() + facts(*returned())
    assert [call["function"] for call in dump("-", stdin=log)] == [
        "cudnnGetVersion",
        "cudnnScaleTensor",
    ]


def test_a_record_whose_call_is_lost_is_not_given_to_the_call_before():
    log = scale() + facts(*returned()) + facts(*returned("BAD_PARAM"))
    assert dump("-", stdin=log)[0]["status"] == "CUDNN_STATUS_SUCCESS"
    assert [entry["certainty"] for entry in summary("-", stdin=log)["failures"]] == ["suspected"]


def test_facts_do_not_make_a_repeat_another_operation():
    log = "".join(
        scale() + facts(*returned(), *size("workspaceSize", n), *digest("y", "after", values=n))
        for n in range(3)
    )
    assert [operation["count"] for operation in summary("-", stdin=log)["operations"]] == [3]
