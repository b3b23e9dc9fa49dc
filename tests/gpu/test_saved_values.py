"""replay, reduce and export with the values that a recording has saved."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import recorded
from saved import INDEX, VALUES, integers, recording
from support import INPUTS, logging_into, messages, needs, problems, report, run

pytestmark = [
    needs("torch"),
]

PROGRAMS = Path(__file__).with_name("save_values.py")
BFLOAT16_NAN = 0x7FFF


@pytest.fixture(scope="module")
def run_pytorch(tmp_path_factory):
    """Gives the log of a program in save_values.py, and the tensors of its last call."""
    folder = tmp_path_factory.mktemp("programs")

    def go(name):
        log, arrays = folder / f"{name}.log", folder / f"{name}.npz"
        if not arrays.exists():
            command = [sys.executable, PROGRAMS, name, arrays]
            subprocess.run(command, env=logging_into(log), check=True)
        return log, dict(np.load(arrays))

    return go


@pytest.fixture
def low_scores(run_pytorch, here, tmp_path):
    if not here["cudnn_version"].startswith("9.19."):
        pytest.skip("this bug is known only of cuDNN 9.19")
    return recording(tmp_path / "sent", *run_pytorch("low_scores"))


def assert_verdict(result, verdict, blame=None):
    assert (result["verdict"], result.get("blame")) == (verdict, blame), problems(result)


def test_low_scores_is_reproduced_and_blamed_on_cudnn(on_gpu, low_scores):
    for options in ([], ["--check"], ["--last", "1"], ["--unique"], ["--repeat", "2"]):
        result = on_gpu(*options, low_scores)
        assert_verdict(result, "reproduced", "cudnn")
        assert "dQ has 45,056 NaN" in problems(result) and result["exit"] == 1
    assert_verdict(on_gpu("--fill", "normal", low_scores), "ok")


def test_reduce_and_export_carry_the_values(cudnn, on_gpu, run_exported, low_scores, tmp_path):
    (tmp_path / "small").mkdir()
    small = tmp_path / "small/small.log"
    reduced = report("reduce", *cudnn, "--shapes", low_scores, "-o", small)
    assert (reduced["computing_calls"], reduced["values_files"]) == (1, [VALUES])
    assert "only on its saved values" in reduced["shapes"]["message"]
    assert_verdict(on_gpu(small), "reproduced", "cudnn")
    done = run_exported(small)
    assert done.returncode == 1 and "dQ has 45056 NaN; the sender's had 45056" in done.stdout
    assert "failed a check: dQ" in done.stdout


def test_nan_in_the_mask_is_blamed_on_the_inputs(on_gpu, run_pytorch, run_exported, tmp_path):
    log, arrays = run_pytorch("mask_type")
    sent = recording(tmp_path / "sent", log, arrays)
    result = on_gpu(sent)
    assert_verdict(result, "reproduced", "inputs")
    assert "bias already holds" in result["blame_reason"]
    done = run_exported(sent)
    assert done.returncode == 1 and "O has 3968 NaN; the sender's had 3968" in done.stdout

    arrays["after/O"] = np.where(np.isnan(arrays["after/O"]), 0, np.nan).astype(np.float16)
    assert_verdict(on_gpu(recording(tmp_path / "elsewhere", log, arrays)), "failed", "inputs")


def test_a_healthy_call_is_ok_and_a_fault_of_the_senders_alone_is_shown(
    on_gpu, run_pytorch, run_exported, tmp_path
):
    log, arrays = run_pytorch("healthy")
    sent = recording(tmp_path / "sent", log, arrays)
    result = on_gpu(sent)
    assert_verdict(result, "ok")
    assert VALUES in messages(result["saved_values"])
    assert_verdict(on_gpu("--check", sent), "ok")
    assert run_exported(sent).returncode == 0
    for name, bits in (("nan", BFLOAT16_NAN), ("finite", 0x4480)):
        arrays["after/dK"][0, 0, 5, 7] = bits
        result = on_gpu(recording(tmp_path / name, log, arrays))
        assert_verdict(result, "not_reproduced", "cudnn")
        assert "dK[0,0,5,7]" in result["blame_reason"]


def test_bad_labels_are_reproduced_and_blamed_on_the_inputs(cudnn, on_gpu, run_exported, tmp_path):
    log = INPUTS / "real/ctc_bad_labels"
    fault = recorded.fault(error="CUDA_ERROR_ILLEGAL_ADDRESS (700)")
    bad = recording(tmp_path / "bad", log, integers(labels=[-(2**31)] * 3), INDEX, lines=fault)
    result = on_gpu(bad)
    assert_verdict(result, "reproduced", "inputs")
    assert "illegal memory access" in problems(result)
    assert "broke the CUDA context" in run_exported(bad).stdout
    reduced = report("reduce", *cudnn, bad, "-o", tmp_path / "small.log")
    assert reduced["values_files"] == [INDEX] and (tmp_path / INDEX).exists()
    good = recording(tmp_path / "good", log, integers(labels=[3, 14, 3]), INDEX)
    assert_verdict(on_gpu("--check", good), "ok")


def test_saved_lengths_and_offsets_are_used(on_gpu, run_exported, tmp_path):
    lengths, offsets = [100, 256, 7], np.array([0, 100, 356, 363]) * 256
    arrays = integers(seq_len_q=lengths, seq_len_kv=lengths)
    arrays |= integers(**{f"offsets_{name}": offsets for name in "QKVO"})
    sent = recording(tmp_path / "sent", INPUTS / "models/nested_attention", arrays, INDEX)
    result = on_gpu("--check", sent)
    assert_verdict(result, "ok")
    assert "seq_len_q" in messages(result["saved_values"])
    assert result["elements"]["compared"] == sum(lengths) * 4 * 64
    assert_verdict(on_gpu("--stress", sent), "ok")
    done = run_exported("--check", sent)
    assert done.returncode == 0 and f"{sum(lengths) * 4 * 64} of its" in done.stdout


def record_tensors(folder, name, *options):
    program = sys.executable, PROGRAMS, name, folder / "unused.npz"
    done = run("record", "--tensors", *options, "-o", folder / "logs", "--", *program)
    assert done.returncode == 0, done.stderr
    return folder / "logs"


def test_sound_calls_raise_no_alarm_on_their_saved_values(on_gpu, tmp_path):
    logs = record_tensors(tmp_path, "layers", "--save", ".")
    result = on_gpu(logs)
    assert_verdict(result, "ok")
    assert "synthetic values" not in messages(result["assumed"])
    saved = [each for each in result["saved_values"] if "inputs from" in each["message"]]
    assert len(saved) == len(list(logs.glob("values-*"))) > 20
    assert_verdict(on_gpu("--check", logs), "ok")


def test_a_backward_call_gets_its_saved_reserve_space(on_gpu, run_exported, tmp_path):
    logs = record_tensors(tmp_path, "nan_gradient")
    result = on_gpu(logs)
    assert_verdict(result, "reproduced", "inputs")
    assert "dy already holds 1 NaN" in result["blame_reason"]
    assert "dx has 80 NaN" in problems(result) and "bit for bit" in problems(result)
    assert "dx has 80 NaN; the sender's had 80" in run_exported(logs).stdout
