"""dump --raw: a smaller log that says the same as the whole about the calls in it."""

import pytest

import logs
from support import CORPUS, DATA, SAMPLES, corpus_logs, dump, plan, run, summary


def raw(*words, **options):
    done = run("dump", "--raw", *words, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def functions(log):
    return [call["function"] for call in dump("-", stdin=log)]


def meaning(result):
    operations = [{**entry, "call": 0, "line": 0, "file": ""} for entry in result["operations"]]
    failures = [(f["function"], f["status"], f["certainty"]) for f in result["failures"]]
    return result["functions"], operations, failures, result["cudnn_versions"], result["devices"]


def test_a_clean_log_comes_out_as_it_went_in():
    assert raw(SAMPLES / "wrong_shape.log") == (SAMPLES / "wrong_shape.log").read_text()


@pytest.mark.parametrize(
    "name", corpus_logs("pasted", "failures", "versions") + ["h100/two_ranks_one_console.log.zst"]
)
def test_any_form_comes_out_with_the_same_meaning(name):
    if run("summary", CORPUS / name).returncode == 0:
        assert meaning(summary("-", stdin=raw(CORPUS / name))) == meaning(summary(CORPUS / name))


def test_failing_call_keeps_its_status_reason_and_machine():
    small = raw("--calls", 6, CORPUS / "failures/tensor_too_large.log")
    assert functions(small) == [
        "cudnnCreate",
        "cudnnSetStream",
        "cudnnSetTensorNdDescriptor",
        "cudnnGetErrorString",
    ]
    assert (
        meaning(summary("-", stdin=small))[2:]
        == meaning(summary(CORPUS / "failures/tensor_too_large.log"))[2:]
    )


def test_backward_call_brings_the_calls_that_made_its_state():
    small = raw("--last", 1, CORPUS / "h200/lstm.log.zst")
    assert functions(small) == [
        "cudnnCreate",
        "cudnnRNNForward",
        "cudnnRNNBackwardData_v8",
        "cudnnRNNBackwardWeights_v8",
    ]


def test_cut_execution_brings_its_variant_pack():
    small = raw("--last", 1, CORPUS / "graphs/sdpa_fp8_bprop.log.zst")
    assert plan("-", stdin=small)["verdict"] == "planned"
    assert functions(small).count("cudnnBackendExecute") == 1


def test_a_status_is_never_pinned_on_another_call():
    log = logs.scale() + logs.scale((3, 4, 8, 8)) + logs.status("cudnnGetErrorString", "BAD_PARAM")
    assert summary("-", stdin=raw("--calls", "1,3", "-", stdin=log))["failures"] == []
    log = (
        logs.scale()
        + logs.record("cudnnCreateTensorDescriptor")
        + logs.traceback("cudnnScaleTensor", "BAD_PARAM", "x")
    )
    assert dump("-", stdin=raw("--calls", "1,3", "-", stdin=log))[0]["status"] is None


def test_a_probe_stays_a_probe():
    query = "cudnnGetConvolutionForwardAlgorithmMaxCount"
    log = (
        logs.record(query, logs.HANDLE) + logs.traceback(query, "BAD_PARAM", "x") + logs.scale() * 2
    )
    small = raw("--calls", 1, "-", stdin=log)
    assert functions(small) == [query, "cudnnScaleTensor"]
    assert summary("-", stdin=small)["failures"] == []


def convolution(algorithm, batch=8, failing=False):
    text = (SAMPLES / "wrong_shape.log").read_text()
    record = text[
        text.index("I! CuDNN (v91900 56) function cudnnConvolutionForward") : text.index("E! ")
    ]
    record = record.replace("IMPLICIT_PRECOMP_GEMM (1)", algorithm).replace("[8,", f"[{batch},")
    return (
        record
        + logs.status("cudnnGetErrorString", "NOT_SUPPORTED", process=789, thread=789) * failing
    )


@pytest.mark.parametrize("selection", [["--calls", "1-4"], ["--match", "FFT", "--last", 1]])
def test_a_failed_trial_stays_one(selection):
    query, ids = "cudnnGetConvolutionForwardAlgorithmMaxCount", {"process": 789, "thread": 789}
    refusal = logs.record(query, logs.HANDLE, **ids) + logs.traceback(
        query, "BAD_PARAM", "x", **ids
    )
    log = convolution("FFT (4)", failing=True) + refusal + convolution("GEMM (2)")
    assert summary("-", stdin=raw(*selection, "-", stdin=log))["failures"] == []


def test_a_real_failure_stays_one():
    log = (
        convolution("FFT (4)", failing=True) + convolution("GEMM (2)", 4) + convolution("GEMM (2)")
    )
    for calls, computing in (("1", 1), ("1,4", 3)):
        result = summary("-", stdin=raw("--calls", calls, "-", stdin=log))
        assert (len(result["failures"]), result["functions"]["cudnnConvolutionForward"]) == (
            1,
            computing,
        )


def test_a_remade_log_says_so_in_every_form():
    log = raw("--last", 1, DATA / "reduced-workspace.log")
    assert summary("-", stdin=log)["remade"] == "reproduced"
    for command in (
        ["summary"],
        ["replay", "--dry-run"],
        ["export", "--to", "html"],
        ["export", "--to", "c"],
    ):
        assert "--shapes" in run(*command, "-", stdin=log).stdout


def test_processes_that_share_an_id_stay_apart(tmp_path):
    (tmp_path / "a.log").write_text(logs.scale())
    (tmp_path / "b.log").write_text(
        logs.traceback("cudnnScaleTensor", "BAD_PARAM", "x") + logs.scale()
    )
    small = raw(tmp_path)
    assert [call["status"] for call in dump("-", stdin=small)] == [
        None,
        "CUDNN_STATUS_BAD_PARAM",
        None,
    ]
    assert "2 processes" in run("summary", "-", stdin=small).stdout


def test_what_cannot_be_written_is_named():
    assert "PyTorch's message" in run("dump", "--raw", DATA / "pytorch_error_message.txt").stderr
    assert (
        "no call is selected"
        in run("dump", "--raw", "--calls", 99, SAMPLES / "wrong_shape.log").stderr
    )
    assert run("dump", "--raw", "--json", SAMPLES / "wrong_shape.log").returncode == 2
