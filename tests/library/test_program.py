"""export --to c against the real headers and library, with no GPU."""

import os
import subprocess

import pytest

import logs
from exported import build_program, compile_program, export_program, needs_headers
from support import (
    CORPUS,
    DATA,
    EXPECTED,
    INPUTS,
    SAMPLES,
    corpus_file,
    corpus_logs,
    every_function,
    run,
    table_rows,
)

pytestmark = needs_headers

OTHERS = [
    "failures/pytorch_error_message.txt",
    "reported/pytorch_dump_flattened.txt",
    "reported/half_bwd_filter_algo1-v7402.log",
]


@pytest.mark.parametrize("name", corpus_logs("h100", "h200", "graphs", "failures") + OTHERS)
def test_program_of_a_corpus_log_compiles(tmp_path, name):
    source = export_program(tmp_path, corpus_file(name))
    compile_program(source)
    text = source.read_text()
    if "level2" not in name:
        assert "\n    skip(" not in text
        for function in EXPECTED.get(name, {"calls": {}})["calls"]:
            assert f"status = {function}(" in text


def test_every_function_that_replay_reissues_is_exported(tmp_path):
    text = ""
    for log in [*every_function("7605", "8907", "91900"), *SAMPLES.iterdir()]:
        source = export_program(tmp_path, "--all", log)
        compile_program(source)
        text += source.read_text()
    rows = table_rows("function").items()
    reissued = [name for name, (kind, how, *_) in rows if how == "arguments" and kind != "setup"]
    assert [name for name in reissued if f"status = {name}(" not in text] == []


@pytest.mark.parametrize("major", [7, 8])
def test_dropped_functions_compile_against_old_headers_too(tmp_path, major):
    old = os.environ.get(f"CUDNNLOG_CUDNN{major}") or pytest.skip(
        f"CUDNNLOG_CUDNN{major} is not set"
    )
    compile_program(
        export_program(tmp_path, "--all", DATA / "dropped_functions-v7605.log"), f"-I{old}/include"
    )


def test_program_fails_with_the_logged_status(tmp_path):
    program = build_program(export_program(tmp_path, CORPUS / "failures/tensor_too_large.log"))
    done = subprocess.run([program], capture_output=True, text=True)
    assert done.returncode == 1
    assert "call 6: cudnnSetTensorNdDescriptor returned CUDNN_STATUS_NOT_SUPPORTED (" in done.stdout


def test_program_succeeds_below_the_limit(tmp_path):
    log = (CORPUS / "failures/tensor_too_large.log").read_text().replace("[256,128,", "[16,128,")
    program = build_program(export_program(tmp_path, "-", stdin=log))
    assert subprocess.run([program], capture_output=True).returncode == 0


def test_program_refuses_bad_options(tmp_path):
    program = build_program(export_program(tmp_path, CORPUS / "failures/tensor_too_large.log"))
    bad = [
        "--fill twos",
        "--scale nan",
        "--scale 1x",
        "--scale=",
        "--seed -1",
        "--seed",
        "--other 1",
    ]
    for words in [*bad, f"--seed {2**64}"]:
        done = subprocess.run([program, *words.split()], capture_output=True, text=True)
        assert (done.returncode, done.stdout, done.stderr[:6]) == (2, "", "usage:"), words
    good = [program, "--fill=ones", "--scale", "-2.5", "--seed", "7"]
    assert subprocess.run(good, capture_output=True).returncode == 1


def test_a_refused_descriptor_costs_only_its_call(tmp_path):
    refused = logs.record(
        "cudnnGetTensorSizeInBytes", *logs.tensor("tensorDesc", (2**20, 2**20, 1, 1), (1,) * 4)
    ).replace("FLOAT (0)", "FLOAT (99)")
    log = refused + (CORPUS / "failures/tensor_too_large.log").read_text()
    program = build_program(export_program(tmp_path, "--all", "--calls", "1,7", "-", stdin=log))
    done = subprocess.run([program], capture_output=True, text=True)
    assert "call 1 was not made: cudnnSetTensorNdDescriptor(" in done.stdout
    assert (done.returncode, "call 7: cudnnSetTensorNdDescriptor returned" in done.stdout) == (
        1,
        True,
    )


@pytest.mark.parametrize(
    "log",
    [
        DATA / "odd_pointer.log",
        CORPUS / "graphs/sdpa_fp8_bprop.log.zst",
        DATA / "dropped_functions-v7605.log",
    ],
)
def test_program_is_plain_c11_that_optimises_without_a_warning(tmp_path, log):
    compile_program(export_program(tmp_path, log), "-std=c11", "-O2")


def test_a_call_that_cannot_be_made_is_named_and_is_no_success(tmp_path):
    program = build_program(export_program(tmp_path, "-", stdin=logs.record("cudnnNovelForward")))
    done = subprocess.run([program], capture_output=True, text=True)
    assert done.returncode == 2
    assert "call 1 was not made: cudnnNovelForward" in done.stdout


@pytest.mark.parametrize(
    "text", ['*/ "); abort(); //', "%n ??/", "workspace_size", "ends in \\", "\u202e \x1b[0m"]
)
def test_text_from_a_log_stays_text(tmp_path, text):
    device = (SAMPLES / "wrong_shape.log").read_text().replace("NVIDIA H100", text)
    log = tmp_path / (text.replace("/", "") + "\n#error.log")
    log.write_text(
        device
        + logs.scale()
        + logs.traceback("cudnnScaleTensor", "BAD_PARAM", text)
        + logs.scale().replace("nbDims: type=int; val=4;", f"nbDims: type={text};")
    )
    source = export_program(tmp_path, log)
    compile_program(source, "-trigraphs")
    symbols = subprocess.check_output(["nm", "-u", build_program(source)], text=True)
    assert source.read_text().isascii() and "abort" not in symbols


@pytest.mark.parametrize(
    ("log", "data"),
    [
        (CORPUS / "graphs/sdpa_fp8_bprop.log.zst", "low-scores"),
        (CORPUS / "graphs/sdpa_forward_paged_caches_decode_and_prefill.log.zst", "tile-edges"),
        (DATA / "dropped_functions-v7605.log", "saturated-gates"),
        (SAMPLES / "convolution_graph.log", "cancellation"),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_program_with_stress_data_has_the_checks_and_is_plain_c11(tmp_path, log, data):
    source = export_program(tmp_path, "--fill", data, log)
    assert "fill_pattern(" in source.read_text() and "check_results(&check" in source.read_text()
    compile_program(source, "-std=c11")


def test_program_with_every_legacy_reference_compiles(tmp_path):
    compile_program(export_program(tmp_path, "--check", CORPUS / "h100/operations-919.log.zst"))


def test_program_of_a_reduced_log_takes_the_data_from_its_first_line(tmp_path):
    mark = (
        "Made by cudnnlog reduce: these calls fail on stress data that the sender need not have "
        "had. Replay them with --check --fill low-scores\n"
    )
    calls = run("dump", "--raw", "--last", 1, INPUTS / "real/attention_low_scores").stdout
    source = export_program(tmp_path, "-", stdin=mark + calls)
    text = source.read_text()
    assert 'stress data "low-scores"' in text and "store_forward(&memory" in text
    assert "ref_matmul_element" in text and "ref_convolution_element" not in text
    build_program(source)
    assert (
        "hard_data"
        not in export_program(tmp_path, "--fill", "ones", "-", stdin=mark + calls).read_text()
    )


def test_program_without_checks_carries_none_of_their_code(tmp_path):
    source = export_program(tmp_path, SAMPLES / "convolution_graph.log")
    text = source.read_text()
    assert "RefProgram" not in text and "pattern_element" not in text and " -lm" not in text
