"""The rules that name the cause of a failure."""

import pytest

from logs import HANDLE, record, scale, status, tensor, traceback
from support import CORPUS, EXPECTED, SAMPLES, corpus_logs, run, summary

WRONG_SHAPE = (SAMPLES / "wrong_shape.log").read_text()
HALF_FILTER = (SAMPLES / "half_bwd_filter_algo1-v7605.log").read_text()


def findings(log):
    return {entry["rule"]: entry for entry in summary("-", stdin=log)["findings"]}


def failing(name, reason):
    return scale() + traceback("cudnnScaleTensor", name, reason)


@pytest.mark.parametrize("name", [name for name, entry in EXPECTED.items() if "findings" in entry])
def test_expected_findings_fire(name):
    found = {entry["rule"] for entry in summary(CORPUS / name)["findings"]}
    assert set(EXPECTED[name]["findings"]) <= found


@pytest.mark.parametrize("name", corpus_logs("h100", "h200", "graphs"))
def test_healthy_log_has_no_error_and_no_false_alarm(name):
    found = summary(CORPUS / name)["findings"]
    assert [entry["rule"] for entry in found if entry["severity"] == "error"] == []
    assert not {entry["rule"] for entry in found} & {"overlapping-buffers", "piling-up"}


@pytest.mark.parametrize(
    ("rule", "certainty", "name", "reason"),
    [
        ("earlier-cuda-error", "shown", "EXECUTION_FAILED", "returned cuda error 700"),
        ("out-of-memory", "shown", "INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED", "failed"),
        ("out-of-memory", "suspected", "INTERNAL_ERROR", "cudaMalloc(&p, n) != cudaSuccess"),
        ("library-load", "shown", "SUBLIBRARY_VERSION_MISMATCH", "version != expected"),
        ("library-load", "shown", "SUBLIBRARY_LOADING_FAILED", "handle == nullptr"),
        ("runtime-compiler", "shown", "EXECUTION_FAILED", "nvrtcCompileProgram failed"),
        ("runtime-compiler", "suspected", "RUNTIME_PREREQUISITE_MISSING", "not loaded"),
        ("unsupported-gpu", "shown", "NOT_SUPPORTED_ARCH_MISMATCH", "arch < 750"),
        ("mixed-versions", "shown", "BAD_PARAM_SERIALIZATION_VERSION_MISMATCH", "version"),
    ],
)
def test_cause_from_status_and_reason(rule, certainty, name, reason):
    found = findings(failing(name, reason))
    assert list(found) == [rule]
    assert (found[rule]["severity"], found[rule]["certainty"]) == ("error", certainty)
    assert found[rule]["call"] == 1 and found[rule]["advice"]


def test_failure_without_a_sign_gets_no_cause():
    assert findings(failing("EXECUTION_FAILED", "something else")) == {}


@pytest.mark.parametrize(
    ("rule", "line"),
    [
        ("library-load", "Could not load library libcudnn_cnn_infer.so.8. Error: libcuda.so"),
        ("out-of-memory", "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB"),
        ("no-engine", "RuntimeError: GET was unable to find an engine to execute this computation"),
        ("unsupported-gpu", "CUDA error: no kernel image is available for execution"),
    ],
)
def test_console_text_is_evidence_but_makes_no_error_alone(rule, line):
    alone = findings(line + "\n" + scale())[rule]
    assert alone["severity"] == "warning"
    assert [(entry["line"], entry["message"]) for entry in alone["evidence"]] == [(1, line)]
    assert findings(line + "\n" + failing("EXECUTION_FAILED", "x"))[rule]["severity"] == "error"


def test_log_that_ends_in_the_loader_is_an_error_without_a_status():
    found = findings(scale() + "Could not load library libcudnn_cnn_train.so.8\n")["library-load"]
    assert (found["severity"], found["certainty"]) == ("error", "shown")


def test_shape_mismatch_gives_both_shapes():
    message = findings(WRONG_SHAPE)["shape-mismatch"]["message"]
    assert "but this convolution gives" in message


def test_tensor_too_large_starts_at_two_to_the_31():
    def found(batch):
        return findings(
            scale((batch, 1024, 1024, 1)) + status("cudnnGetErrorString", "NOT_SUPPORTED")
        )

    assert "2,147,483,648 elements" in found(2048)["tensor-too-large"]["message"]
    assert "tensor-too-large" not in found(2047)


def test_misaligned_pointer_names_the_buffer():
    log = scale(address=0x7F0000000002) + status("cudnnGetErrorString", "BAD_PARAM")
    assert "srcDestData at 0x7f0000000002" in findings(log)["misaligned-pointer"]["message"]


def test_worked_before_needs_the_same_call():
    failure = failing("EXECUTION_FAILED", "x")
    assert "worked-before" in findings(scale() + failure)
    assert "worked-before" not in findings(scale((3, 4, 8, 8)) + failure)


@pytest.mark.parametrize(("distance", "overlaps"), [(0, False), (64, True), (2048, False)])
def test_overlapping_buffers_but_not_in_place(distance, overlaps):
    log = record(
        "cudnnAddTensor",
        HANDLE,
        "alpha: type=CUDNN_DATA_FLOAT; val=1.000000;",
        *tensor("biasDesc", (2, 4, 8, 8)),
        "biasData: location=dev; addr=0x7f0000000000;",
        "beta: type=CUDNN_DATA_FLOAT; val=1.000000;",
        *tensor("srcDestDesc", (2, 4, 8, 8)),
        f"srcDestData: location=dev; addr={0x7F0000000000 + distance:#x};",
    )
    assert ("overlapping-buffers" in findings(log)) == overlaps


def test_mixed_versions():
    found = findings(scale() + scale(version=8907, process=2))["mixed-versions"]
    assert "9.19.0 and 8.9.7" in found["message"] and found["severity"] == "warning"


def test_half_compute_type():
    assert "half-compute-type" not in findings(HALF_FILTER)
    in_half = HALF_FILTER.replace("CUDNN_DATA_FLOAT (0)", "CUDNN_DATA_HALF (2)")
    assert "half-compute-type" in findings(in_half)


def test_notes_on_the_choice():
    log = HALF_FILTER.replace("ALGO_1 (1)", "ALGO_0 (0)")
    log = log.replace("CUDNN_TENSOR_OP_MATH (1)", "CUDNN_DEFAULT_MATH (0)")
    assert {"non-deterministic", "half-without-tensor-cores"} <= set(findings(log))
    assert "non-deterministic" not in findings(HALF_FILTER)


def test_changing_shapes():
    assert "changing-shapes" in findings("".join(scale((2, 4, 8, n)) for n in range(1, 30)))
    assert "changing-shapes" not in findings("".join(scale((2, n, 8, 8)) for n in range(1, 30)))


def test_descriptors_that_pile_up():
    create = record("cudnnCreateTensorDescriptor")
    destroy = record("cudnnDestroyTensorDescriptor")
    assert "piling-up" in findings((create + scale()) * 1100)
    assert "piling-up" not in findings((create + scale() + destroy) * 1100)


def test_summary_opens_with_the_failure_then_its_cause():
    text = run("summary", SAMPLES / "wrong_shape.log").stdout
    labels = [line[:11].strip() for line in text.splitlines() if line[0] != " "]
    assert [label for label in labels if label != "NOT FATAL"] == [
        "FAILED",
        "CAUSE",
        "TRY",
        "LOGGED BY",
        "RAN",
    ]


def test_autotuned_run_separates_trials_from_choices():
    operations = summary(CORPUS / "h200/resnet18_benchmark.log.zst")["operations"]
    trials = [entry["trial"] for entry in operations if entry["kind"].startswith("convolution")]
    assert (len(trials), trials.count(False)) == (320, 32)
