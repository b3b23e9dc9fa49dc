"""reduce --shapes, as far as the real cuDNN gets with no GPU."""

import json
import subprocess

import pytest

import logs
from support import BUILD, CORPUS, DATA, INPUTS, SAMPLES, summary


def halve(log):
    """The problem of each distinct call with its sizes halved."""
    done = subprocess.run([BUILD / "tests/halve", log], capture_output=True, text=True)
    if done.returncode == 3:
        pytest.skip("there is no cuDNN")
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def shapes(problems):
    return {
        tensor["name"]: (tensor["dims"], tensor["strides"]) for tensor in problems[0]["tensors"]
    }


def test_tensor_too_large_shrinks_to_the_limit(tmp_path):
    small = tmp_path / "small.log"
    command = [BUILD / "tests/reduce_without_gpu", CORPUS / "failures/tensor_too_large.log", small]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode == 3:
        pytest.skip("there is no cuDNN")
    result = json.loads(done.stdout)["shapes"]
    assert [tensor["elements"] for tensor in result["tensors"]] == [2**31]
    assert [boundary["below"] for boundary in result["boundaries"]] == ["passes"] * 4
    (failure,) = summary(small)["failures"]
    assert failure["status"] == "CUDNN_STATUS_NOT_SUPPORTED"
    assert "val=[256,128,256,256]" in small.read_text()


def test_a_mismatch_is_kept_and_so_is_the_layout():
    halved = shapes(halve(SAMPLES / "wrong_shape.log"))
    assert halved["x"] == ([4, 32, 28, 28], [25088, 1, 896, 32])
    assert halved["w"][0] == [32, 32, 3, 3]
    assert halved["y"][0] == [4, 32, 14 + 28, 14 + 28]


@pytest.mark.parametrize(
    ("strides", "halved"),
    [
        ([800, 100, 10, 1], [144, 36, 6, 1]),
        ([0, 64, 8, 1], [0, 16, 4, 1]),
        ([1024, 128, 16, 2], [128, 32, 8, 2]),
        ([64, 8, 2, 1], [64, 8, 2, 1]),
    ],
    ids=["padded", "broadcast", "every other", "overlapping"],
)
def test_strides_keep_their_kind(tmp_path, strides, halved):
    log = tmp_path / "log"
    log.write_text(logs.scale((4, 8, 8, 8), strides=strides))
    assert list(shapes(halve(log)).values()) == [([2, 4, 4, 4], halved)]


@pytest.mark.parametrize(
    "name",
    [
        "h200/mobilenet_bf16",
        "h200/fused_conv",
        "h200/sdpa_causal",
        "h200/dilated_conv3d",
        "graphs/sbrcs",
        "graphs/bias_matmul",
        "graphs/layernorm_training",
    ],
)
def test_cudnn_takes_the_halved_graphs(name):
    log = CORPUS / f"{name}.log.zst"
    halved = halve(log)
    assert {problem["accepted"] for problem in halved} - {None} == {True}
    assert shapes(halved) != shapes(summary(log)["operations"])


def test_a_failure_that_the_sender_did_not_log_is_not_passed_off_as_theirs(tmp_path):
    text = (CORPUS / "failures/tensor_too_large.log").read_text()
    (tmp_path / "log").write_text(text[: text.index("W! ")])
    command = [BUILD / "tests/reduce_without_gpu", tmp_path / "log", tmp_path / "small"]
    if subprocess.run(command, capture_output=True).returncode == 3:
        pytest.skip("there is no cuDNN")
    assert summary(tmp_path / "small")["remade"] == "failed"


def test_a_block_in_place_of_the_strides_is_not_reshaped(tmp_path):
    log = tmp_path / "log"
    log.write_text(
        logs.scale().replace("strideA: type=int; val=[256,64,8,1];", "strideA: type=int:")
    )
    assert halve(log) == []


def dims_of(problem):
    return {tensor["name"]: tensor["dims"] for tensor in problem["tensors"]}


def test_attention_keeps_its_query_heads_for_each_key_head():
    _, backward = halve(INPUTS / "models/llama_train")
    assert backward["accepted"]
    assert (dims_of(backward)["dQ"], dims_of(backward)["dK"]) == ([1, 4, 388, 32], [1, 1, 388, 32])


@pytest.mark.parametrize(
    ("message", "x", "y"),
    [
        ("messages/xla-convolution.txt", [2, 12, 20, 20], [2, 24, 10, 10]),
        ("messages/tensorflow-convolution.txt", [1, 1, 24, 24, 24], [1, 6, 24, 24, 24]),
        ("messages/onnxruntime-convolution.txt", [1, 12, 30, 30], [1, 20, 15, 15]),
        ("pytorch_error_message.txt", [1, 81, 224, 224], [1, 1, 224, 224]),
    ],
)
def test_the_convolution_of_a_message_is_halved(message, x, y):
    halved = halve(DATA / message)
    assert (dims_of(halved[0])["x"], dims_of(halved[0])["y"]) == (x, y)
    assert False not in [problem["accepted"] for problem in halved]


def test_ragged_offsets_follow_the_batch():
    (forward,) = halve(INPUTS / "models/nested_attention")
    assert forward["accepted"]
    assert (dims_of(forward)["K"], dims_of(forward)["offsets_K"]) == ([1, 2, 128, 32], [2, 1, 1, 1])


def test_single_attention_operation_shrinks_unequal_lengths():
    crossed = [dims_of(problem) for problem in halve(INPUTS / "models/whisper")][4]
    assert (crossed["Q"], crossed["V"]) == ([1, 3, 10, 32], [1, 3, 750, 32])


def test_page_tables_follow_the_batch_and_the_length():
    for problem in halve(CORPUS / "graphs/sdpa_forward_paged_caches_decode_and_prefill.log.zst"):
        dims = dims_of(problem)
        assert problem["accepted"]
        assert dims["page_table_K"] == dims["page_table_V"] == [4, 1, 16384, 1]
        assert (dims["K"], dims["seq_len_kv"]) == ([262144, 1, 1, 64], [4, 1, 1, 1])
