"""Advice is in the terms of the sender's framework and system."""

import json
import shutil

import pytest

from logs import HANDLE, record, scale, traceback
from support import CORPUS, DATA, corpus_logs, summary

NO_MEMORY = scale() + traceback("cudnnScaleTensor", "ALLOC_FAILED", "failed")
NOT_LOADED = scale() + traceback("cudnnScaleTensor", "SUBLIBRARY_LOADING_FAILED", "failed")
CREATE = record("cudnnCreate", "handle: location=host; addr=0x1000;")
VERSION = record("cudnnGetProperty", "type: type=int; val=0;") * 3


def set_stream(stream):
    return record("cudnnSetStream", HANDLE, f"streamId: type=cudaStream_t; streamId={stream};")


def advice(log):
    return summary("-", stdin=log)["findings"][0]["advice"]


@pytest.mark.parametrize(
    ("before", "words"),
    [
        ("", "the framework's allocator"),
        ('  File "/venv/site-packages/torch/nn/modules/conv.py", line 5\n', "torch.cuda.set_per"),
        ("jaxlib.xla_extension.XlaRuntimeError: INTERNAL: failed\n", "XLA_PYTHON_CLIENT"),
        ("I tensorflow/core/common_runtime/gpu/gpu_device.cc:1] Created\n", "TF_FORCE_GPU"),
        (CREATE + VERSION, "TF_FORCE_GPU"),
        (VERSION + CREATE + VERSION, "XLA_PYTHON_CLIENT"),
        (CREATE + set_stream("(nil) (defaultStream)"), "torch.cuda"),
        (CREATE + set_stream("0x2000"), "the framework's allocator"),
        (CREATE + set_stream("0x2000") * 2, "torch.cuda"),
        (CREATE + set_stream("(nil)") + set_stream("0x2000"), "the framework's allocator"),
        (VERSION + CREATE, "the framework's allocator"),
        ("in /a/torch/b.py\nin /a/jax/b.py\n", "the framework's allocator"),
        ("I tensorflow/core/platform/cpu.cc:1] AVX\n" + "in /a/torch/b.py\n" * 2, "torch.cuda"),
    ],
)
def test_framework_from_the_console_or_the_calls(before, words):
    assert words in advice(before + NO_MEMORY)


def test_framework_from_a_recording(tmp_path):
    folder = shutil.copytree(DATA / "recording-format1", tmp_path / "logs")
    recording = json.loads((folder / "recording.json").read_text())
    recording["processes"][0]["libraries"].append("/jax_plugins/xla_cuda13/xla_cuda_plugin.so")
    for log in folder.glob("*.log*"):
        log.write_text(scale())
    assert summary(folder)["framework"] is None
    (folder / "recording.json").write_text(json.dumps(recording))
    assert summary(folder)["framework"] == "JAX"


@pytest.mark.parametrize("name", corpus_logs("h200", "graphs"))
def test_framework_of_the_corpus(name):
    expected = None if name.startswith("graphs") else "JAX" if "jax" in name else "PyTorch"
    assert summary(CORPUS / name)["framework"] == expected


def test_windows_gets_advice_about_dlls():
    assert "LD_LIBRARY_PATH" in advice(NOT_LOADED)
    for log in (
        (DATA / "pasted/windows-advice.log").read_text(),
        NOT_LOADED.replace("0x7f0000000000", "0000000B0A000000"),
    ):
        assert ".dll" in advice(log) and " PATH" in advice(log) and "LD_" not in advice(log)
