"""The scripts of export --to pytorch do what their logs did."""

import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import recorded
from exported import export_script
from saved import INDEX, entries, integers, recording
from support import CORPUS, INPUTS, REAL, SAMPLES, needs, report, summary

pytestmark = [
    needs("torch"),
]


def run_scripts(*scripts):
    """Gives the exit status, the output and the cuDNN log of each."""
    runner = Path(__file__).with_name("run_scripts.py")
    subprocess.run([sys.executable, runner, *scripts], check=True)
    return [
        SimpleNamespace(
            status=int(script.with_suffix(".status").read_text()),
            output=script.with_suffix(".out").read_text(),
            log=script.with_suffix(".log"),
        )
        for script in scripts
    ]


def assert_fails(done, words):
    assert done.status == 1 and words in done.output, done.output


def first_failure(log):
    failure = summary(log)["failures"][0]
    return failure["function"], failure["status"]


def test_scripts_fail_as_the_reported_programs_did(tmp_path):
    errors = {
        "attention_batch_65536": "mha_graph.execute",
        "batch_norm_batch_70000": "CUDNN_STATUS_NOT_SUPPORTED",
        "lstm_65536_steps": "CUDNN_STATUS_NOT_SUPPORTED",
        "batch_norm_misaligned": "CUDA error: misaligned address",
    }
    scripts = [export_script(tmp_path / f"{name}.py", REAL / name) for name in errors]
    for name, done in zip(errors, run_scripts(*scripts), strict=True):
        assert errors[name] in (REAL / f"{name}.console.txt").read_text()
        assert_fails(done, errors[name])
        if name != "batch_norm_misaligned":  # a plain log does not show its fault
            assert first_failure(done.log) == first_failure(REAL / name)


def test_low_scores_fail_on_stress_data(here, tmp_path):
    if not here["cudnn_version"].startswith("9.19."):
        pytest.skip("this bug is known only of cuDNN 9.19")
    log = REAL / "attention_low_scores"
    (done,) = run_scripts(export_script(tmp_path / "repro.py", "--fill", "low-scores", log))
    assert_fails(done, "Mismatched elements: 45056 / 45056")
    assert "Comparing dq" in done.output and "Comparing dk" not in done.output
    assert "difference: nan" in done.output


def test_the_scripts_log_has_the_operations_of_healthy_logs(tmp_path):
    names = ["h100/resnet18_fp32", "h200/sdpa_causal", "h200/lstm", "h200/ctc_and_sampler"]
    logs = [CORPUS / f"{name}.log.zst" for name in names] + [INPUTS / "models/nested_attention"]
    (done,) = run_scripts(export_script(tmp_path / "repro.py", *logs))
    assert done.status == 0, done.output

    def shared(one, other):
        return report("diff", one, other)["shared_problems"]

    counts = [shared(log, log) for log in logs]
    assert [shared(log, done.log) for log in logs] == counts
    assert shared(done.log, done.log) == sum(counts) == 53


def test_scripts_fail_on_saved_labels_and_on_a_wrong_result(tmp_path):
    fault = recorded.fault(error="CUDA_ERROR_ILLEGAL_ADDRESS (700)")
    labels = integers(labels=[-(2**31)] * 3)
    bad = recording(tmp_path / "bad", REAL / "ctc_bad_labels", labels, INDEX, lines=fault)
    sizes = {"Q": 4096, "K": 4096, "V": 4096, "bias": 1024}
    before = {name: np.ones(size, np.float16) for name, size in sizes.items()}
    before["bias"][5] = np.nan
    arrays = entries(before, {"O": np.full(4096, np.nan, np.float16)})
    masked = recording(tmp_path / "masked", REAL / "attention_mask_type", arrays)
    spoilt = export_script(tmp_path / "spoilt.py", "--last", 1, SAMPLES / "convolution_graph.log")
    wait = "torch.cuda.synchronize()"
    spoilt.write_text(spoilt.read_text().replace(wait, f"y[1, 2, 3, 4] += 2\n{wait}"))
    faulted, has_nan, is_wrong = run_scripts(
        export_script(tmp_path / "bad.py", bad),
        export_script(tmp_path / "masked.py", masked),
        spoilt,
    )
    assert_fails(faulted, "an illegal memory access")
    assert_fails(has_nan, "Mismatched elements: 128 / 4096")
    assert_fails(is_wrong, "at index (1, 2, 3, 4)")
