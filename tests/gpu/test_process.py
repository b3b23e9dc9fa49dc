"""The child process: faults, cuDNN's own log, and the choice of library and GPU."""

import subprocess

import logs
from support import BUILD, SAMPLES, problems, run, summary

MISALIGNED = logs.scale(address=0x7F0000000001)


def test_fault_among_many_calls_names_its_call_and_the_replay_goes_on(on_gpu):
    result = on_gpu("-", stdin=logs.scale() * 50 + MISALIGNED + logs.scale() * 50)
    assert [(entry["call"], entry["outcome"]) for entry in result["results"]] == [(51, "failed")]
    assert "misaligned address" in problems(result)
    assert (result["exit"], result["outcomes"]["ok"]) == (1, 100)


def test_fault_is_not_taken_for_a_logged_refusal(on_gpu):
    result = on_gpu("-", stdin=MISALIGNED + logs.status("cudnnGetErrorString", "BAD_PARAM"))
    assert result["verdict"] == "failed", problems(result)


def test_same_status_for_another_reason_is_not_reproduced(on_gpu):
    log = (SAMPLES / "wrong_shape.log").read_text()
    assert on_gpu("-", stdin=log)["verdict"] == "reproduced"
    result = on_gpu("-", stdin=log.replace("is_valid_spatial_dim", "workspace_is_short"))
    assert result["verdict"] == "failed", problems(result)


def test_relog_holds_the_same_operations(on_gpu, tmp_path):
    log = SAMPLES / "convolution_graph.log"
    assert on_gpu("--relog", tmp_path / "relog", log)["verdict"] == "ok"
    logged, relogged = (summary(file)["operations"] for file in (log, tmp_path / "relog"))
    assert [entry["tensors"] for entry in relogged] == [entry["tensors"] for entry in logged]


def test_verifying_notices_a_field_that_was_not_reissued(on_gpu, here):
    major, minor, patch = map(int, here["cudnn_version"].split("."))
    log = logs.scale(version=major * 10000 + minor * 100 + patch).replace(
        "i!     alpha", "i!     novelty: type=int; val=3;\ni!     alpha"
    )
    result = on_gpu("--verify-log", "-", stdin=log)
    assert result["verdict"] == "failed"
    assert "novelty" in problems(result)


def test_logging_settings_do_not_make_cudnn_overwrite_the_log(on_gpu, tmp_path):
    log = tmp_path / "cudnn.log"
    log.write_text(logs.scale())
    on_gpu(log, env={"CUDNN_LOGLEVEL_DBG": "3", "CUDNN_LOGDEST_DBG": str(log)})
    assert log.read_text() == logs.scale()


def test_missing_device(cudnn):
    done = run("replay", *cudnn, "--device", 99, "-", stdin=logs.scale())
    assert done.returncode == 3
    assert "no GPU 99" in done.stderr


def test_fill_kernels():
    done = subprocess.run([BUILD / "tests/test_fill"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
