"""What export --to c writes, as text."""

import os
import re
import subprocess
import time
from pathlib import Path

import logs
from support import BUILD, CORPUS, DATA, ROOT, SAMPLES, run


def program(*words, **options):
    done = run("export", "--to", "c", *words, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def main_of(text):
    return text[text.index("int main(") :]


def test_program_has_its_command_names_and_places():
    text = program(DATA / "odd_pointer.log")
    assert text.startswith("// cc repro.c -o repro ")
    assert "cudnnSetTensorNdDescriptor(xDesc, CUDNN_DATA_HALF, 4, (int[]){8, 64, 56, 56}," in text
    assert "CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, workSpace" in text
    assert "void *xData = block + 1 + shift[0]; // aligned to 1 byte" in text
    assert re.findall(r"// call.*", main_of(text)) == ["// call 16, line 131"]
    assert max(map(len, text.splitlines())) <= 100


def test_set_up_calls_come_with_all():
    assert "cudnnSetTensor4dDescriptor(" not in program(SAMPLES / "wrong_shape.log")
    assert "cudnnSetTensor4dDescriptor(" in program("--all", SAMPLES / "wrong_shape.log")


def test_calls_share_a_function_unless_their_alignment_differs():
    log = "".join(logs.scale(address=0x7F0000000000 + shift) for shift in (0, 512, 4, 4096, 516))
    called = re.findall(r"scale_tensor_(\d)\(", main_of(program("-", stdin=log)))
    assert called == ["1", "1", "2", "1", "2"]
    shifts = re.findall(r"shifts\((.*?)\)", main_of(program("-", stdin=log)))
    assert shifts == ["0", "1, 512", "0", "0", "1, 512"]


def test_program_holds_the_generator_of_the_kernels_and_the_chosen_data():
    text = program(
        "--fill", "uniform", "--scale", 0.1, "--seed", 2**64 - 1, "-", stdin=logs.scale()
    )
    assert (ROOT / "kernels/generator.h").read_text() in text
    assert "(Values){VALUES_UNIFORM, .scale = 0.1, .seed = UINT64_MAX}" in main_of(text)


def test_handles_end_with_their_process():
    main = main_of(program("-", stdin=logs.scale(process=1) + logs.scale(process=2)))
    assert re.findall(r"handle_on\(\d|release_handle\(\d", main) == [
        "handle_on(0", "release_handle(0", "handle_on(0",
    ]  # fmt: skip


def test_only_calls_with_a_handle_run_under_memory_pressure():
    text = program("--all", "--free-memory", "1M", SAMPLES / "wrong_shape.log")
    pressed = re.findall(r"apply_pressure\(1048576\);\s+cudnnStatus_t status = (\w+)", text)
    assert "cudnnConvolutionForward" in pressed
    assert "cudnnSetTensor4dDescriptor" not in pressed


def test_a_long_log_gives_a_short_program():
    step = logs.scale() * 300 + logs.scale((3, 4, 8, 8)) + logs.scale((4, 4, 8, 8))
    main = main_of(program("-", stdin=logs.scale((5, 4, 8, 8)) + step * 20 + logs.scale()))
    assert re.findall(r"< (\d+);|_(\d)\(", main) == [
        ("", "1"), ("20", ""), ("300", ""), ("", "2"), ("", "3"), ("", "4"), ("", "2"),
    ]  # fmt: skip


def test_a_workspace_grows_on_another_cudnn_unless_strict_or_blamed():
    old = SAMPLES / "half_bwd_filter_algo1-v7605.log"
    assert "grow(&workSpace" in program(old)
    assert "grow(&workSpace" not in program("--strict", old)
    blamed = (SAMPLES / "wrong_shape.log").read_text().replace("is_valid_spatial_dim", "workspace")
    assert "grow(&workSpace" not in program("-", stdin=blamed)


def test_a_backward_call_gets_its_forward_call():
    log = CORPUS / "versions/v91900-legacy-nogpu.log.zst"
    main = main_of(program("--match", "cudnnBatchNormalizationBackward\\(", "--last", 1, log))
    assert re.findall(r"(\w+)_\d\(.*?(, 0, 1)\)", main) == [
        ("batch_norm_forward", ", 0, 1"),
        ("batch_norm_backward", ", 0, 1"),
    ]


def test_options_of_the_program_are_refused_for_other_formats():
    for words in (["csv", "--strict"], ["dot", "--seed", 1], ["c", "--free-memory", "search"]):
        assert run("export", "--to", *words, SAMPLES / "wrong_shape.log").returncode == 2


def test_program_claims_no_more_than_the_log_does():
    assert "The log shows no failure of these calls" in program(
        "--all", "--calls", 6, DATA / "odd_pointer.log"
    )
    message = re.sub(r".*algorithm.*\n", "", (DATA / "pytorch_error_message.txt").read_text())
    assert "one of the two other directions" in program("-", stdin=message)


def peak_megabytes_of_export(log, source):
    # The sanitizer would otherwise hold on to freed memory.
    environment = os.environ | {"ASAN_OPTIONS": "quarantine_size_mb=0"}
    command = [BUILD / "cudnnlog", "export", "--to", "c", "-o", source, log]
    peak = 0
    with subprocess.Popen(command, env=environment) as export:
        while export.poll() is None:
            found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{export.pid}/status").read_text())
            peak = int(found[1]) if found else peak
            time.sleep(0.002)
    assert export.returncode == 0
    return peak / 1024


def test_memory_does_not_grow_with_the_program(tmp_path):
    step = (SAMPLES / "convolution_graph.log").read_text()
    log, source = tmp_path / "log", tmp_path / "repro.c"
    peaks, sizes = [], []
    for steps in (1000, 3000):
        log.write_text("".join(step.replace("val=10;", f"val={n};") for n in range(steps)))
        peaks.append(peak_megabytes_of_export(log, source))
        sizes.append(source.stat().st_size / 2**20)
        assert source.read_text().count("status = cudnnBackendExecute(") == 2 * steps
    assert peaks[1] - peaks[0] < (sizes[1] - sizes[0]) / 2
