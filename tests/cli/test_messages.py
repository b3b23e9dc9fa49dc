"""The messages of XLA, TensorFlow, ONNX Runtime and PyTorch that describe a convolution."""

import json
import textwrap
from random import Random

import pytest

import forms
import logs
from exported import compile_program, export_program, needs_headers
from support import DATA, dump, messages, plan, report, run, summary

FOLDER = DATA / "messages"
XLA, ONNX, TENSORFLOW = (
    (FOLDER / f"{name}-convolution.txt").read_text()
    for name in ("xla", "onnxruntime", "tensorflow")
)
PYTORCH = (DATA / "pytorch_error_message.txt").read_text().replace("Forward algorithm: 1\n", "")
PYTORCH = PYTORCH[PYTORCH.index("RuntimeError") :]
EACH = pytest.mark.parametrize("text", [XLA, ONNX, TENSORFLOW], ids=["xla", "onnx", "tensorflow"])
KINDS = ["convolution_forward", "convolution_backward_data", "convolution_backward_filter"]


def operations(text):
    """Each as the summary prints it."""
    lines = run("summary", "--all", "-", stdin=text).stdout.splitlines()
    return [line[15:].rsplit(" (call", 1)[0] for line in lines if line[11:15] == "1 x "]


def failures(text):
    return [(f["status"], f["certainty"]) for f in summary("-", stdin=text)["failures"]]


def kinds(text):
    return [operation["kind"] for operation in summary("-", stdin=text)["operations"]]


def test_xla():
    shape = "half, NHWC, x 4x24x40x40, w 48x24x3x3, y 4x48x20x20, pad 1x1, stride 2x2"
    found = summary("-", stdin=XLA)["operations"]
    assert [operation["engine"] for operation in found] == [28, 0]
    assert [line.split(";")[0] for line in operations(XLA)] == [f"{KINDS[0]}, {shape}"] * 2
    assert failures(XLA) == [("CUDNN_STATUS_EXECUTION_FAILED", "shown")] * 2


def test_onnx_runtime():
    assert operations(ONNX) == [
        f"{KINDS[0]}, float, NCHW, x 2x24x60x60, w 40x24x3x3, y 2x40x30x30, upper pad 1x1, "
        "stride 2x2"
    ]
    assert failures(ONNX) == [("HEURISTIC_QUERY_FAILED", "shown")]
    assert summary("-", stdin=ONNX)["cudnn_versions"] == ["9.6.0"]


def test_tensorflow():
    assert kinds(TENSORFLOW) == KINDS
    assert operations(TENSORFLOW)[0] == (
        f"{KINDS[0]}, float, NCDHW, x 2x3x48x48x48, w 12x3x3x3x3, y 2x12x48x48x48, pad 1x1x1"
    )
    assert failures(TENSORFLOW) == [("unknown", "suspected")] * 3
    text = run("summary", "-", stdin=TENSORFLOW).stdout
    assert text.count("\nOR  ") == 2 and "on NVIDIA A10 (sm_86, 22.2 GiB)" in text


def test_tensorflow_that_gives_up_names_the_status():
    text = TENSORFLOW + (FOLDER / "tensorflow-no-algorithm.txt").read_text()
    assert failures(text) == [("CUDNN_STATUS_ALLOC_FAILED", "suspected")] * 3


def test_pytorch_without_a_status():
    assert failures((FOLDER / "pytorch-no-status.txt").read_text()) == [("unknown", "shown")]


def test_pytorch_fused():
    [operation] = summary(FOLDER / "pytorch-fused.txt")["operations"]
    assert (operation["kind"], operation["algorithm"]) == (
        "fused_convolution_forward",
        "CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM",
    )
    assert plan(FOLDER / "pytorch-fused.txt")["verdict"] == "planned"


@pytest.mark.parametrize(
    ("text", "order"),
    [
        (PYTORCH, [0, 1, 2]),
        ('  File "train.py", line 9\n    loss.backward()\n' + PYTORCH, [1, 2, 0]),
        ("    loss.backward()\n    return F.conv2d(input, weight)\n" + PYTORCH, [0, 1, 2]),
        (TENSORFLOW + "Node: 'gradient_tape/net/Conv3DBackpropFilterV2'\n", [2, 1, 0]),
    ],
    ids=["no traceback", "backward", "recomputed forward", "filter gradient"],
)
def test_traceback_ranks_the_directions(text, order):
    assert kinds(text) == [KINDS[i] for i in order]


def xla(call, target, after="failed.", before="All algorithms tried for"):
    return f'{before} {call}, custom_call_target="__cudnn${target}" {after}\n'


SMALL = (
    "(f32[2,8,7,7]{3,2,1,0}, u8[0]{0}) custom-call(f32[2,4,9,9]{3,2,1,0}, f32[8,4,3,3]{3,2,1,0}), "
    "window={size=3x3}, dim_labels=bf01_oi01->bf01"
)
SMALL_OPERATION = f"{KINDS[0]}, float, NCHW, x 2x4x9x9, w 8x4x3x3, y 2x8x7x7"


def test_xla_layout_counts_and_not_the_order_of_its_labels():
    call = (
        "%cudnn-conv = (f32[2,7,7,8]{2,1,3,0}, u8[0]{0}) custom-call(f32[2,9,9,4]{2,1,3,0} %copy, "
        "f32[3,3,4,8]{1,0,2,3} %copy.1), window={size=3x3}, dim_labels=b01f_01io->b01f"
    )
    assert operations(xla(call, "convForward")) == [SMALL_OPERATION]


@pytest.mark.parametrize(
    ("error", "status"),
    [
        ("eng20{k2=6}: UNKNOWN: <unknown cudnn status: 5003>", "EXECUTION_FAILED_CUDART"),
        ("eng1{}: UNKNOWN: <unknown cudnn status: 1008>", "SUBLIBRARY_LOADING_FAILED"),
        ("1#TC: UNKNOWN: CUDNN_STATUS_ALLOC_FAILED", "ALLOC_FAILED"),
    ],
)
def test_xla_status(error, status):
    after = f"failed.\n  Profiling failure on cuDNN engine {error}\nTraceback (most recent"
    assert failures(xla(SMALL, "convForward", after)) == [(f"CUDNN_STATUS_{status}", "shown")]


def test_xla_prints_one_convolution_several_times():
    fallback = xla(SMALL, "convForward", "", "trying fallback algorithms.  Conv:")
    best = xla(SMALL, "convForward", "", "Failed to determine best cudnn convolution algorithm for")
    error = "failed.\n  Profiling failure on cuDNN engine eng3{}: UNKNOWN: CUDNN_STATUS_BAD_PARAM"
    assert failures(fallback) == [("unknown", "suspected")]
    assert failures(fallback + best) == [("unknown", "shown")]
    whole = fallback + best + xla(SMALL, "convForward", error)
    assert failures(whole * 2) == [("CUDNN_STATUS_BAD_PARAM", "shown")]


def test_slow_xla_engine_is_no_failure_and_adds_nothing_to_a_log():
    text = xla(SMALL, "convForward", "is taking a while...", "Trying algorithm eng4{} for conv")
    assert (operations(text), failures(text)) == ([SMALL_OPERATION + "; engine 4"], [])
    assert summary("-", stdin=logs.scale() + text)["functions"] == {"cudnnScaleTensor": 1}


def test_xla_operands_without_shapes_are_not_made_up():
    call = SMALL.replace("f32[2,4,9,9]{3,2,1,0}, f32[8,4,3,3]{3,2,1,0}", "%x, %w")
    done = run("replay", "--dry-run", "-", stdin=xla(call, "convForward"))
    assert done.returncode == 2 and "does not give the shapes of its operands" in done.stderr


def wrapped(lines, _):
    return [line[at : at + 100] for line in lines for at in range(0, len(line), 100)]


def in_a_mail(lines, _):
    pieces = [textwrap.wrap(line, 72, break_on_hyphens=False) for line in lines]
    return [f"> {piece}" for line in pieces for piece in line]


def in_a_string(lines, _):
    return [json.dumps({"error": "\n".join(lines)})]


@EACH
@pytest.mark.parametrize(
    "form",
    [*forms.LABELS, *forms.STAMPS, *forms.QUOTES, forms.docker, forms.no_break_spaces]
    + [forms.html_escaped, wrapped, in_a_mail, in_a_string, lambda lines, _: [" ".join(lines)]],
)
def test_pasted_message(text, form):
    def calls(text):
        return [(call["status"], call["arguments"]) for call in dump("-", stdin=text)]

    assert calls("\n".join(form(text.splitlines(), Random(0)))) == calls(text)


@EACH
def test_message_far_into_a_console(text):
    chatter = "step 1, loss 0.25\n" * 29100
    assert operations(chatter + text + chatter) == operations(text)


@needs_headers
@EACH
def test_message_is_planned_and_exported(text, tmp_path):
    assert plan("-", stdin=text)["verdict"] == "planned"
    compile_program(export_program(tmp_path, "-", stdin=text))


@pytest.mark.parametrize(
    ("text", "what"),
    [
        (ONNX[:-200], "ONNX Runtime's graph cannot be read"),
        (TENSORFLOW[: TENSORFLOW.index("stride")], "TensorFlow's convolution cannot be rebuilt"),
        (XLA.replace("b01f_o01i", "b0f_o0i"), "its dim_labels do not fit its shapes"),
    ],
    ids=["onnx", "tensorflow", "xla"],
)
def test_message_that_is_not_whole_is_named(text, what):
    result = summary("-", stdin=logs.scale() + text)
    assert what in messages(result["damage"])
    assert result["functions"] == {"cudnnScaleTensor": 1}


def test_message_in_its_own_file_does_not_repeat_the_logged_failure(tmp_path):
    (tmp_path / "a-console.txt").write_text(XLA)
    (tmp_path / "cudnn.log").write_text(
        logs.scale() + logs.status("cudnnGetErrorString", "BAD_PARAM")
    )
    result = summary(tmp_path)
    assert (result["functions"].get("cudnnBackendExecute"), result["damage"]) == (None, [])


def test_xla_module_has_the_operations_that_cudnn_logged_for_it():
    """One run of JAX: all directions, one dimension, groups, dilation, and a bias with a ReLU."""
    result = report("diff", FOLDER / "xla-module.txt.zst", FOLDER / "xla-module.log.zst")
    assert (result["equal"], result["shared_problems"]) == (True, 9)
