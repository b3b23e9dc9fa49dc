"""The scripts of export --to pytorch give their inputs the data of a replay."""

import ast
import re
import subprocess

import pytest

from exported import export_script
from support import BUILD, CORPUS, DATA, INPUTS, REAL

torch = pytest.importorskip("torch")

BUFFERS = {
    "x": "x xData probs",
    "w": "w wData",
    "dy": "dy dyData",
    "q": "Q",
    "k": "K",
    "v": "V",
    "mask": "bias",
    "dout": "dO",
    "weight": "bnScaleData",
    "bias": "bnBiasData",
    "var": "resultRunningVarianceData",
    "weights": "weightSpace",
    "hx": "hx",
    "cx": "cx",
}
CASES = [
    (
        REAL / "attention_low_scores",
        "mild low-scores dominant-key rising-scores sharp-scores large-gradients infinite-mask "
        "lowest-mask empty-rows",
    ),
    (INPUTS / "models/nested_attention", "mild falling-scores large-padding"),
    (
        DATA / "diff-alignment-b.log.zst",
        "mild normal uniform ones zeros small-integers sparse-integers cancellation same-sign "
        "outliers tiny-values",
    ),
    (REAL / "batch_norm_misaligned", "mild constant-rows large-mean zero-scale"),
    (CORPUS / "h200/lstm.log.zst", "mild saturated-gates large-cell-state"),
    (REAL / "ctc_bad_labels", "tiny-probabilities"),
]


def inputs_of(text):
    """Runs a script on the CPU, up to the statement that calls cuDNN."""
    variables = {}
    for statement in ast.parse(text).body:
        code = ast.unparse(statement)
        if re.search(r"cudnn_|_conv_backend|def run", code):
            return {name: variables[name].detach() for name in BUFFERS if name in variables}
        if "set_default_device" not in code:
            exec(code, variables)
    raise AssertionError("the script does not call cuDNN")


def assert_has_the_replays_data(folder, log, fill, scale=1, seed=0):
    words = ["--scale", scale, "--seed", seed] + (["--fill", fill] if fill != "mild" else [])
    text = export_script(folder / "script.py", *words, log).read_text()
    call = re.search(r"# Call (\d+)", text)[1]
    tool = [BUILD / "tests/write_inputs", log, call, folder, fill, str(scale), str(seed)]
    subprocess.run(tool, check=True)
    inputs = inputs_of(text)
    assert inputs
    for name, tensor in inputs.items():
        files = [folder / each for each in BUFFERS[name].split() if (folder / each).exists()]
        assert files, f"the replay has no {name} in {log}"
        buffer = torch.frombuffer(bytearray(files[0].read_bytes()), dtype=tensor.dtype)
        expected = buffer.as_strided(tensor.shape, tensor.stride())
        # PyTorch rounds a double to a float on its way to 16 bits, which can change the last bit.
        rounds_twice = tensor.itemsize == 2 and (fill != "mild" or scale != 1)
        limit = torch.finfo(tensor.dtype).eps if rounds_twice else 0
        torch.testing.assert_close(tensor, expected, rtol=limit, atol=0, msg=f"{fill}: {name}")
        assert (tensor != expected).sum() <= 2 + tensor.numel() // 1000, f"{fill}: {name}"


def test_every_kind_of_data_is_that_of_the_replay(tmp_path):
    for number, (log, fills) in enumerate(CASES):
        folder = tmp_path / str(number)
        folder.mkdir()
        for fill in fills.split():
            assert_has_the_replays_data(folder, log, fill)
        assert_has_the_replays_data(folder, log, fills.split()[-1], scale=0.3, seed=2**64 - 1)
        assert_has_the_replays_data(folder, log, "mild", scale=3, seed=7)
