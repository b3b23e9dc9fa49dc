"""Every command reads the same decoded call, so what one of them knows, all of them know."""

import re

import pytest

from logs import HANDLE, record, status, tensor
from support import CORPUS, DATA, SAMPLES, messages, plan, run, summary, unpack


@pytest.mark.parametrize(
    ("function", "sizes"),
    [
        ("cudnnSetFilter4dDescriptor", [f"{name}: type=int; val=256;" for name in "kchw"]),
        (
            "cudnnSetFilterNdDescriptor",
            ["nbDims: type=int; val=4;", "filterDimA: type=int; val=[256,256,256,256];"],
        ),
    ],
)
def test_a_filter_can_be_too_large(function, sizes):
    log = record(function, "dataType: type=cudnnDataType_t; val=CUDNN_DATA_HALF (2);", *sizes)
    result = summary("-", stdin=log + status("cudnnGetErrorString", "NOT_SUPPORTED"))
    assert result["findings"][0]["rule"] == "tensor-too-large"
    assert "4,294,967,296" in result["findings"][0]["message"]


def transform(source, destination, beta, dims):
    return record(
        "cudnnTransformTensor",
        HANDLE,
        "alpha: type=CUDNN_DATA_FLOAT; val=1.000000;",
        *tensor("srcDesc", dims),
        f"srcData: location=dev; addr={source:#x};",
        f"beta: type=CUDNN_DATA_FLOAT; val={beta:f};",
        *tensor("destDesc", dims),
        f"destData: location=dev; addr={destination:#x};",
    )


@pytest.mark.parametrize(("beta", "flows"), [(0, 0), (1, 1)])
def test_data_flows_into_an_output_that_beta_keeps(beta, flows):
    log = transform(0x10000, 0x20000, 0, (2, 4, 8, 8))
    log += transform(0x30000, 0x20000, beta, (4, 2, 8, 8))
    drawing = run("export", "--to", "dot", "-", stdin=log).stdout
    assert len(re.findall(r"-> .*destData", drawing)) == flows


@pytest.mark.parametrize(
    ("name", "line"),
    [
        (
            "gru_packed",
            "rnn_forward, half, GRU, 2 layers, bidirectional, input 32, hidden 48, batch 5, "
            "lengths 12/9/7/7/2, packed, dropout 0.25, training;",
        ),
        ("lstm", "LSTM, 4 layers, input 15, hidden 64, batch 32, length 20, time first"),
    ],
)
def test_an_rnn_is_one_line_with_its_lengths(name, line):
    assert line in run("summary", "--all", CORPUS / f"h200/{name}.log.zst").stdout


def test_an_unknown_field_round_the_engine_is_not_dropped():
    log = (SAMPLES / "convolution_graph.log").read_text()
    log = re.sub(r"(?m)^(i! +)(engcfg: .*)", r"\1newField: type=int; val=7;\n\1\2", log)
    assert "newField" in messages(plan("-", stdin=log)["assumed"])


def test_the_logged_tf32_override_reaches_the_exported_program():
    plain, overridden = (unpack(DATA / f"diff-tf32-{side}.log.zst") for side in "ab")
    line = 'setenv("NVIDIA_TF32_OVERRIDE", "0", 0);'
    assert line in run("export", "--to", "c", "-", stdin=overridden).stdout
    assert "TF32" not in run("export", "--to", "c", "-", stdin=plain).stdout
    assert "TF32" not in messages(plan("-", stdin=overridden)["assumed"])
    assert "TF32" in messages(plan("-", stdin=plain + overridden)["assumed"])


def test_an_exported_program_names_the_tensors_of_attention():
    program = run("export", "--to", "c", DATA / "diff-scale-a.log.zst").stdout
    names = set(re.findall(r"Descriptor desc_(\w+) =", program))
    assert names >= {"Q", "K", "V", "O", "stats", "dO", "dQ", "dK", "dV", "scale"}
