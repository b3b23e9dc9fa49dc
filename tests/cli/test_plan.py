"""replay --dry-run."""

import pytest

import logs
from support import CORPUS, DATA, SAMPLES, messages, plan


def test_memory_is_that_of_the_largest_call():
    result = plan(SAMPLES / "half_bwd_filter_algo1-v7605.log")
    assert (result["verdict"], result["exit"]) == ("planned", 0)
    buffers = 2 * (2 * 16 * 128 * 128 * 64 * 2) + 2_754_704 + 16 * 16 * 27 * 2
    assert buffers <= result["memory"]["largest_call"] < buffers + 4 * 8192


def test_memory_does_not_grow_with_the_log():
    log = "".join(logs.scale(address=0x7F0000000000 + (i << 20)) for i in range(500))
    assert plan("-", stdin=log)["memory"]["largest_call"] == 2 * 4 * 8 * 8 * 4


def test_state_for_backward_calls_is_counted():
    assert plan(DATA / "dropped_functions-v7605.log")["memory"]["state"] == 28160


@pytest.mark.parametrize(
    ("log", "reason"),
    [
        (logs.record("cudnnNovelForward", logs.HANDLE), "cudnnNovelForward"),
        (logs.scale((2**31 - 1,) * 4, strides=(2**31 - 1,) * 4), "more bytes than 64 bits count"),
        (logs.scale().replace("val=[2,4,8,8]", "val=[2,4,8]"), "dimA has 3 items"),
        (logs.scale().replace("alpha", "gamma"), "alpha is missing"),
        (logs.scale().replace("FLOAT (0)", "NOVEL (99)"), "data type that cudnnlog does not know"),
    ],
    ids=["function", "overflow", "short array", "missing field", "data type"],
)
def test_call_that_cannot_be_reissued_is_skipped_and_the_rest_planned(log, reason):
    result = plan("-", stdin=log + logs.scale())
    assert (result["verdict"], result["exit"]) == ("incomplete", 4)
    assert reason in messages(result["skipped"])
    assert result["functions"] == {"cudnnScaleTensor": 1}


def test_unknown_graph_operation_is_skipped_by_name():
    log = (SAMPLES / "convolution_graph.log").read_text()
    result = plan("-", stdin=log.replace("OPERATION_POINTWISE_", "OPERATION_NOVEL_"))
    assert "CUDNN_BACKEND_OPERATION_NOVEL_DESCRIPTOR" in messages(result["skipped"])


def test_log_without_arguments_says_how_to_get_them():
    result = plan(DATA / "sticky_error-level2-console.log")
    assert result["exit"] == 4
    assert "CUDNN_LOGLEVEL_DBG=3" in messages(result["skipped"])


def test_nothing_selected_is_incomplete():
    result = plan("--calls", "999", SAMPLES / "wrong_shape.log")
    assert (result["verdict"], result["exit"]) == ("incomplete", 4)


def test_what_the_log_lacks_is_listed_as_assumed():
    assumed = messages(plan(CORPUS / "h100/operations-919.log.zst")["assumed"])
    assert "its value is not logged" in assumed
    assert "y is not logged" in assumed


def test_unique_plans_each_operation_once_and_keeps_the_failure():
    failed = logs.scale() + logs.status("cudnnGetErrorString", "BAD_PARAM")
    result = plan("--unique", "-", stdin=logs.scale() * 5 + logs.scale((3, 4, 8, 8)) + failed)
    assert result["functions"] == {"cudnnScaleTensor": 3}
    assert [entry["count"] for entry in result["operations"]] == [6, 1]
