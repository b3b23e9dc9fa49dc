"""Records become calls, and failures are told from probes."""

import logs
from support import DATA, SAMPLES, dump, run, summary

QUERY = "cudnnGetConvolutionForwardWorkspaceSize"


def failures(log):
    return [
        (entry["function"], entry["status"].removeprefix("CUDNN_STATUS_"), entry["certainty"])
        for entry in summary("-", stdin=log)["failures"]
    ]


def test_status_record_joins_its_call_across_another_threads_records():
    log = (
        logs.record("cudnnCreate")
        + logs.scale(thread=2)
        + logs.status("cudnnCreate", "INTERNAL_ERROR")
    )
    assert [(call["call"], call["status"]) for call in dump("-", stdin=log)] == [
        (1, "CUDNN_STATUS_INTERNAL_ERROR"),
        (2, None),
    ]


def test_warning_alone_is_no_failure():
    warning = logs.traceback("cudnnScaleTensor", "NOT_SUPPORTED", "odd", level="W")
    assert failures(logs.scale() + warning) == []
    asked = logs.record("cudnnGetVersion") + logs.status("cudnnGetErrorString", "NOT_SUPPORTED")
    assert failures(logs.scale() + warning + asked) == [
        ("cudnnScaleTensor", "NOT_SUPPORTED", "shown")
    ]


def test_error_string_belongs_to_its_own_thread():
    log = logs.scale() + logs.status("cudnnGetErrorString", "BAD_PARAM", thread=2)
    assert failures(log) == [("cudnnGetErrorString", "BAD_PARAM", "suspected")]


def test_destructors_may_run_before_the_error_string():
    log = (
        logs.scale()
        + logs.record("cudnnDestroyTensorDescriptor")
        + logs.status("cudnnGetErrorString", "BAD_PARAM")
    )
    assert failures(log) == [("cudnnScaleTensor", "BAD_PARAM", "shown")]


def test_refused_query_is_a_probe_only_if_a_computation_follows():
    refused = logs.record(QUERY, logs.HANDLE) + logs.traceback(QUERY, "NOT_SUPPORTED", "no")
    assert failures(refused + logs.scale()) == []
    assert failures(refused + logs.scale(thread=2)) == [(QUERY, "NOT_SUPPORTED", "suspected")]


def test_reason_is_the_first_message_with_the_returned_status():
    [failure] = summary(DATA / "odd_pointer.log")["failures"]
    assert failure["status"] == "CUDNN_STATUS_BAD_PARAM_MISALIGNED_POINTER"
    assert failure["reason"] == "uintptr_t(vars.getXData()) % fprop.getXAlignment() != 0"


def test_log_without_statuses_has_suspects_and_no_failure():
    result = summary(SAMPLES / "half_bwd_filter_algo1-v7605.log")
    assert result["failures"] == []
    assert [entry["function"] for entry in result["suspects"]] == ["cudnnConvolutionBackwardFilter"]


def test_the_librarys_own_calls_are_children():
    calls = dump(SAMPLES / "wrong_shape.log")
    outer = [call for call in calls if call["function"] == "cudnnSetTensor4dDescriptor"]
    assert [child["function"] for child in outer[0]["nested"]] == ["cudnnSetTensor4dDescriptorEx"]
    assert "cudnnSetTensor4dDescriptorEx" not in {call["function"] for call in calls}


def test_descriptors_that_a_padded_rnn_makes_for_itself_are_not_the_programs():
    functions = summary(DATA / "dropped_functions-v7605.log")["functions"]
    assert (functions["cudnnCreateTensorDescriptor"], functions["cudnnGetRNNWorkspaceSize"]) == (
        5,
        1,
    )


def test_unknown_functions_and_fields_pass_through():
    [call] = dump("-", stdin=logs.record("cudnnNovel", "a b: type=T:", "    [0]: type=U; val=7;"))
    assert call["arguments"] == [
        {"name": "a b", "type": "T", "fields": [{"name": "[0]", "type": "U", "value": "7"}]}
    ]


def test_text_from_a_log_stays_text():
    log = logs.scale().replace("0.500000", "\x07\x9b2J\u202e").encode() + logs.traceback(
        "cudnnScaleTensor", "BAD_PARAM", "\x1b]0;title\x07"
    ).encode().replace(b"title", b"\xff")
    for words in (["summary"], ["dump"], ["dump", "--json"], ["replay", "--dry-run"]):
        assert run(*words, "-", stdin=log).stdout.replace("\n", "").replace("\t", "").isprintable()


def test_summary_names_shapes_choice_and_tensor_cores():
    text = run("summary", SAMPLES / "convolution_graph.log").stdout
    assert "cuDNN 9.19.0 on NVIDIA H200" in text
    assert "half, NHWC, x 4x32x28x28, w 32x32x3x3" in text
    assert "engine 10, Tensor Cores" in text
