"""What diff says that the differences add up to, and the order of its details."""

import re

import pytest

from logs import HANDLE, array, record, scale, tensor, traceback
from recorded import digest, facts, returned
from support import CORPUS, DATA, report, run


def rules(*logs):
    return [entry["rule"] for entry in report("diff", *logs)["conclusions"]]


@pytest.mark.parametrize(
    "a, b, expected",
    [
        ("resnet18_fp32", "resnet18_deterministic", ["tf32"]),
        ("resnet18_fp32", "resnet18_amp", ["precision", "layout"]),
        ("resnet18_amp", "resnet18_benchmark", ["autotuning", "reduced-precision-sums"]),
        ("resnet18_amp-legacy", "resnet18_benchmark-legacy", ["autotuning", "tensor-cores"]),
        ("resnet18_benchmark", "../h100/resnet18_benchmark", ["autotuning-winners"]),
        ("resnet18_fp32", "../h100/resnet18_fp32", ["same-choices", "non-deterministic"]),
        ("resnet18_fp32", "resnet18_fp32-legacy", ["non-deterministic"]),
        ("resnet18_amp", "resnet18_amp-legacy", []),
    ],
)
def test_pairs_of_the_corpus(a, b, expected):
    assert sorted(rules(*(CORPUS / f"h200/{name}.log.zst" for name in (a, b)))) == sorted(expected)


def test_the_sentence_opens_the_report_and_names_the_right_side():
    logs = [CORPUS / f"h200/resnet18_{name}.log.zst" for name in ("deterministic", "fp32")]
    lines = run("diff", *logs).stdout.splitlines()
    assert lines[1].startswith("IN SHORT   B uses TF32 Tensor Cores and A does not")
    assert "B uses TF32" in run("diff", "--html", *logs).stdout
    assert report("diff", *logs)["conclusions"][0]["message"].startswith(f"{logs[1]} uses TF32")


@pytest.mark.parametrize(
    "name, rule",
    [("alignment", "alignment"), ("tf32", "tf32"), ("scale", "settings"), ("fused", "settings")],
)
def test_one_changed_field(name, rule):
    assert rules(DATA / f"diff-{name}-a.log.zst", DATA / f"diff-{name}-b.log.zst") == [rule]


def convolution(image=(8, 8), taps=(1, 3), batch=2, algorithm=0, workspace=0, sums="FLOAT (0)"):
    name = "CUDNN_CONVOLUTION_FWD_ALGO_" + ["IMPLICIT_GEMM", "IMPLICIT_PRECOMP_GEMM"][algorithm]
    output = [size - tap + 1 for size, tap in zip(image, taps, strict=True)]
    return record(
        "cudnnConvolutionForward",
        HANDLE,
        *tensor("xDesc", [batch, 4, *image]),
        *tensor("wDesc", [16, 4, *taps]),
        "convDesc: type=cudnnConvolutionDescriptor_t:",
        "    mode: type=cudnnConvolutionMode_t; val=CUDNN_CROSS_CORRELATION (1);",
        f"    dataType: type=cudnnDataType_t; val=CUDNN_DATA_{sums};",
        "    arrayLength: type=int; val=2;",
        f"    padA: type=int; val={array([0, 0])};",
        f"    strideA: type=int; val={array([1, 1])};",
        f"    dilationA: type=int; val={array([1, 1])};",
        "    groupCount: type=int; val=1;",
        f"algo: type=cudnnConvolutionFwdAlgo_t; val={name} ({algorithm});",
        f"workSpaceSizeInBytes: type=size_t; val={workspace};",
        *tensor("yDesc", [batch, 16, *output]),
    )


@pytest.mark.parametrize(
    "change, expected",
    [
        ({"image": (4096, 1), "taps": (3, 1)}, ["transposed-convolution"]),
        ({"image": (1, 2048)}, ["other-operations", "other-operations"]),
        ({"batch": 4}, ["batch-size"]),
        ({"sums": "HALF (2)"}, ["reduced-precision-sums"]),
        ({"algorithm": 1, "workspace": 1 << 30}, ["workspace-limit"]),
        ({"algorithm": 1}, ["other-choices"]),
        ({}, []),
    ],
)
def test_a_convolution_in_another_form(files, change, expected):
    base = {"image": (1, 4096)}
    assert rules(*files(convolution(**base), convolution(**base | change))) == expected


def test_no_workspace_limit_is_claimed_of_a_side_that_takes_more_elsewhere(files):
    large = convolution(image=(64, 64), algorithm=1, workspace=1 << 30)
    logs = files(large + convolution(), large + convolution(algorithm=1, workspace=1 << 20))
    assert rules(*logs) == ["other-choices"]


def test_a_failure_comes_first(files):
    failed = scale() + traceback("cudnnScaleTensor", "BAD_PARAM", "x")
    logs = files(convolution() + scale(), convolution(algorithm=1) + failed)
    assert rules(*logs) == ["failure", "other-choices"]
    assert re.findall(r"(?m)^(OUTCOME|CHOICE)", run("diff", *logs).stdout) == ["OUTCOME", "CHOICE"]


def test_other_outputs_are_a_conclusion(files):
    def call(output):
        digests = digest("x", "before") + digest("y", "after", values=output)
        return scale() + facts(*returned(), *digests)

    assert rules(*files(call(1), call(2))) == ["outputs"]


@pytest.mark.parametrize("form", [[], ["--html"]])
@pytest.mark.parametrize("change", [{"algorithm": 1}, {"batch": 4}])
def test_details_are_ranked_by_the_work_of_all_calls(files, form, change):
    def log(**more):
        calls = {8: 1, 64: 1, 32: 10}
        return "".join(n * convolution(image=(size, size), **more) for size, n in calls.items())

    text = run("diff", "--all", *form, *files(log(), log(**change))).stdout
    details = text[
        text.index("<table" if form else "CHOICE" if "algorithm" in change else "ONLY IN") :
    ]
    assert list(dict.fromkeys(re.findall(r"x 2x4x(\d+)x", details))) == ["32", "64", "8"]
