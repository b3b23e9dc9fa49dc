"""Reported failures get their true cause, and a cause stands above its effects."""

import gzip

import pytest

from logs import HANDLE, record, scale, status, tensor, traceback
from sized_calls import SIZES
from support import CORPUS, DATA, INPUTS, REAL, corpus_logs, run, summary

SHORT_BUFFER = (DATA / "short_buffer.log").read_text()


def findings(*words, **options):
    return [
        entry for entry in summary(*words, **options)["findings"] if entry["severity"] != "note"
    ]


def rules(log):
    return [entry["rule"] for entry in findings("-", stdin=log)]


@pytest.mark.parametrize(
    ("name", "rule", "severity", "words"),
    [
        ("attention_batch_65536", "size-limit", "error", "The batch is 65,536"),
        ("batch_norm_batch_70000", "size-limit", "error", "The batch is 70,000"),
        ("lstm_65536_steps", "size-limit", "error", "The sequence length is 65,536"),
        ("batch_norm_misaligned", "misaligned-pointer", "error", "bnBiasData at"),
        ("ctc_bad_labels", "bad-parameter", "error", "label may be out of range"),
        ("attention_low_scores", "known-issue", "warning", "issues/196678"),
        ("attention_mask_type", "known-issue", "warning", "pull/191612"),
        ("attention_new_lengths", "planning-time", "warning", "a new plan 5 times"),
    ],
)
def test_reported_failure_gets_its_true_cause(name, rule, severity, words):
    result = summary(REAL / name, REAL / f"{name}.console.txt")
    first = result["findings"][0]
    assert (first["rule"], first["severity"], result["framework"]) == (rule, severity, "PyTorch")
    assert words in first["message"] and "`" in first["advice"]
    assert not any("usually not cuDNN's" in entry["message"] for entry in result["findings"])


@pytest.mark.parametrize(
    "name",
    [*corpus_logs("h100", "h200", "graphs"), "../real/conv3d_large"]
    + [f"../models/{path.name}" for path in sorted(INPUTS.glob("models/*"))],
)
def test_healthy_log_gets_no_alarm(name):
    # Generating text does build a plan for each new length, and one sample sums in half on purpose.
    true = {
        "llama_generate": ["planning-time"],
        "general_block_scale_matmul.log.zst": ["half-compute-type"],
    }
    assert [entry["rule"] for entry in findings(CORPUS / name)] == true.get(name.split("/")[-1], [])


@pytest.mark.parametrize("case", sorted(SIZES.keys() - {"batch_norm_training"}))
def test_size_limit_gives_the_value_and_the_limit(case):
    (finding,) = findings(DATA / f"limits/{case}.log.gz")
    limit = SIZES[case][0]
    assert (finding["rule"], finding["certainty"]) == ("size-limit", "shown")
    assert f"is {limit + 1:,}, and" in finding["message"] and f"is {limit:,}." in finding["message"]


def test_size_at_the_limit_is_not_blamed():
    log = gzip.decompress((DATA / "limits/lrn_batch.log.gz").read_bytes()).decode()
    assert "size-limit" not in rules(log.replace("65536", "65535").replace("> 65535", "> n"))


@pytest.mark.parametrize(
    ("batch", "name", "reason", "found"),
    [
        (70000, "NOT_SUPPORTED", "dimA[0] > 65535", [("size-limit", "shown")]),
        (70000, "EXECUTION_FAILED", "err 9 invalid configuration", [("size-limit", "suspected")]),
        (70, "EXECUTION_FAILED", "err 9 invalid configuration", []),
        (70000, "EXECUTION_FAILED", "cuda error 700", [("earlier-cuda-error", "shown")]),
        (70000, "NOT_SUPPORTED", "type != FLOAT || dimA[1] > 65535", []),
    ],
)
def test_limit_of_a_function_without_a_row(batch, name, reason, found):
    log = scale((batch, 1, 1, 1)) + traceback("cudnnScaleTensor", name, reason)
    assert [(entry["rule"], entry["certainty"]) for entry in findings("-", stdin=log)] == found


def refused_convolution(name, **replacements):
    log = gzip.decompress((DATA / f"limits/{name}.log.gz").read_bytes()).decode()
    for old, new in replacements.values():
        assert old in log
        log = log.replace(old, new)
    return findings("-", stdin=log)


def test_fft_tiling_is_not_blamed_for_a_stride_of_2():
    assert refused_convolution("fft_tiling")[0]["message"].endswith("a stride of 1 or 2.")
    as_tiling = refused_convolution("fft", algorithm=("ALGO_FFT (4)", "ALGO_FFT_TILING (5)"))
    assert not any("stride" in entry["message"] for entry in as_tiling)


def test_filter_of_two_to_the_32_elements_is_too_large():
    log = (DATA / "pasted/half-cause.log").read_text().replace("[1,1,3,3,3]", "[65536,65536,1,1,1]")
    assert "4,294,967,296 elements" in findings("-", stdin=log)[0]["message"]


def test_descriptor_that_was_never_set():
    log = record("cudnnScaleTensor", HANDLE, *tensor("srcDestDesc", ())) + status(
        "cudnnGetErrorString", "BAD_PARAM"
    )
    assert "srcDestDesc, which was probably never set" in findings("-", stdin=log)[0]["message"]


@pytest.mark.parametrize(
    ("name", "rule", "words"),
    [
        ("half-cause", "half-compute-type", "compute type is half"),
        ("bad-parameter", "bad-parameter", "The padding is negative"),
        ("rtc-load", "runtime-compiler", "did not load"),
        ("loader-nvrtc", "runtime-compiler", "NVRTC"),
    ],
)
def test_excerpt_leads_with_its_cause(name, rule, words):
    first = findings(DATA / f"pasted/{name}.log")[0]
    assert (first["rule"], first["severity"]) == (rule, "error") and words in first["message"]


def test_half_compute_type_does_not_hide_a_cause_that_is_shown():
    log = (DATA / "pasted/half-cause.log").read_text().replace("IMPLICIT_GEMM (0)", "DIRECT (3)")
    assert [(entry["rule"], entry["severity"]) for entry in findings("-", stdin=log)] == [
        ("unsupported-algorithm", "error"),
        ("half-compute-type", "warning"),
    ]


def test_short_buffer_leads_with_the_buffer():
    assert [
        (entry["rule"], entry["follows_from"]) for entry in findings("-", stdin=SHORT_BUFFER)
    ] == [
        ("overlapping-buffers", None),
        ("earlier-cuda-error", "overlapping-buffers"),
        ("null-pointer", "earlier-cuda-error"),
    ]
    text = run("summary", "-", stdin=SHORT_BUFFER).stdout
    assert (text.count("\nCAUSE"), text.count("\nEFFECT"), text.count("\nTRY")) == (1, 2, 1)
    assert "usually not cuDNN's" not in text


def test_overlap_does_not_explain_another_kind_of_fault():
    found = findings("-", stdin=SHORT_BUFFER.replace("cuda error 700", "cuda error 710"))
    assert [entry["rule"] for entry in found] == [
        "earlier-cuda-error",
        "null-pointer",
        "overlapping-buffers",
    ]
    assert "usually not cuDNN's" in found[0]["message"] and found[2]["certainty"] == "suspected"


@pytest.mark.parametrize("number", [214, 226, 810, 911])
def test_error_of_the_machine_is_not_put_down_to_a_kernel(number):
    log = scale() + traceback("cudnnScaleTensor", "EXECUTION_FAILED", f"cuda error {number}")
    (finding,) = findings("-", stdin=log)
    assert "kernel" not in finding["message"] and "CUDA_LAUNCH_BLOCKING" not in finding["advice"]
