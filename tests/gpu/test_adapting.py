"""Logs from another cuDNN or GPU, and logs that lack something."""

import logs
from support import DATA, SAMPLES, messages, problems, report

GRAPH = (SAMPLES / "convolution_graph.log").read_text()
FOREIGN_ENGINE = GRAPH.replace("NVIDIA H200", "Another GPU").replace(
    "engine_id: type=int; val=10;", "engine_id: type=int; val=9999;"
)


def test_missing_engine_falls_back_on_the_heuristics(on_gpu):
    result = on_gpu("-", stdin=FOREIGN_ENGINE)
    assert result["verdict"] == "ok", problems(result)
    assert sum(entry["count"] for entry in result["adapted"]) == 2
    assert "engine 9999 cannot be built" in messages(result["adapted"])
    assert "heuristics' first choice" in messages(result["adapted"])


def test_the_heuristics_choice_is_not_timed_as_the_logged_one(cudnn, tmp_path):
    (tmp_path / "foreign.log").write_text(FOREIGN_ENGINE)
    logs = [SAMPLES / "convolution_graph.log", tmp_path / "foreign.log"]
    operations = report("diff", "--bench", *cudnn, *logs)["bench"]["operations"]
    assert ["cannot run the logged engine" in entry["not_timed"] for entry in operations] == [
        True
    ] * 2


def test_missing_engine_fails_when_strict(on_gpu):
    result = on_gpu("--strict", "-", stdin=FOREIGN_ENGINE)
    assert (result["verdict"], result["adapted"]) == ("failed", []), problems(result)


def test_dropped_functions_are_translated(on_gpu):
    result = on_gpu(DATA / "dropped_functions-v7605.log")
    assert result["verdict"] == "ok", problems(result)
    adapted = {entry["function"] for entry in result["adapted"]}
    for stem in ("ForwardTraining", "ForwardInference", "BackwardData", "BackwardWeights"):
        assert {f"cudnnRNN{stem}", f"cudnnRNN{stem}Ex"} <= adapted
    assert "cudnnGetConvolutionForwardAlgorithm" in adapted
    assert "only the first time step's descriptors are logged" in messages(result["assumed"])
    assert "was run first" not in messages(result["assumed"])
    assert result["probes"] == 0


def test_dropped_functions_are_skipped_when_strict(on_gpu):
    result = on_gpu("--strict", DATA / "dropped_functions-v7605.log")
    assert (result["verdict"], result["exit"], result["adapted"]) == ("incomplete", 4, [])
    assert "--strict forbids a translation" in messages(result["skipped"])


def test_backward_call_alone_gets_its_forward_call(on_gpu):
    result = on_gpu("--match", r"BackwardWeights\(", DATA / "dropped_functions-v7605.log")
    assert result["verdict"] == "ok", problems(result)
    assert result["functions"] == {"cudnnRNNBackwardWeights": 1}
    assert "cudnnRNNForward was run first" in messages(result["assumed"])
    assert "cudnnRNNBackwardData_v8 was run first" in messages(result["assumed"])


def test_unknown_function_is_skipped_and_the_rest_goes_on(on_gpu):
    result = on_gpu("-", stdin=logs.record("cudnnNovelForward", logs.HANDLE) + logs.scale())
    assert (result["verdict"], result["exit"]) == ("incomplete", 4)
    assert "cudnnNovelForward" in messages(result["skipped"])
    assert result["functions"] == {"cudnnScaleTensor": 1}


def test_call_too_large_for_this_gpu_is_skipped(on_gpu):
    huge = logs.scale((512, 1, 1, 1), strides=(2**31 - 1, 1, 1, 1))
    result = on_gpu("-", stdin=huge + logs.scale())
    assert result["verdict"] == "incomplete", problems(result)
    assert result["functions"] == {"cudnnScaleTensor": 1}


def test_pytorchs_message_is_run(on_gpu):
    message = (DATA / "pytorch_error_message.txt").read_text()
    result = on_gpu("--strict", "--verify-log", "-", stdin=message)
    assert (result["verdict"], result["exit"]) == ("not_reproduced", 0), problems(result)
    assert (result["functions"], result["adapted"]) == ({"cudnnConvolutionForward": 1}, [])
    result = on_gpu("-", stdin=message.replace("Forward algorithm: 1", ""))
    assert result["outcomes"]["not_reproduced"] == 3, problems(result)
    assert "the heuristics' first choice" in messages(result["assumed"])


def test_message_without_a_direction_is_never_called_reproduced(on_gpu):
    message = (DATA / "pytorch_error_message.txt").read_text()
    message = message.replace("EXECUTION_FAILED_CUDART", "BAD_PARAM")
    message = message.replace("dimA = 2, 2, 448", "dimA = 2, 2, 440")
    assert on_gpu("-", stdin=message)["verdict"] == "reproduced"
    assert on_gpu("-", stdin=message.replace("Forward algorithm: 1", ""))["verdict"] == "failed"


def test_a_constant_tensor_reaches_a_cudnn_without_constants(on_gpu):
    result = on_gpu(DATA / "constant_tensor.log")
    assert (result["verdict"], result["functions"]["cudnnBackendExecute"]) == ("ok", 1), result


def test_the_logged_tf32_override_is_set(run_exported, on_gpu, tmp_path):
    log = DATA / "diff-tf32-b.log.zst"
    assert on_gpu(log)["verdict"] == "ok"
    assert run_exported(log).returncode == 0
    assert "NVIDIA_TF32_OVERRIDE=0" in (tmp_path / "own.log").read_text()
