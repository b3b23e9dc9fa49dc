"""What export --to c writes, as text."""

import re

import logs
from support import DATA, SAMPLES, run


def program(*words, **options):
    done = run("export", "--to", "c", *words, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def main_of(text):
    return text[text.index("int main(void)") :]


def test_program_has_its_command_names_and_places():
    text = program(DATA / "odd_pointer.log")
    assert text.startswith("// cc repro.c -o repro ")
    assert "cudnnSetTensorNdDescriptor(xDesc, CUDNN_DATA_HALF, 4, (int[]){8, 64, 56, 56}," in text
    assert "CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, workSpace" in text
    assert "void *xData = block + 1;" in text
    assert re.findall(r"// call.*", main_of(text)) == ["// call 16, line 131"]
    assert max(map(len, text.splitlines())) <= 100


def test_set_up_calls_come_with_all():
    assert "cudnnSetTensor4dDescriptor(" not in program(SAMPLES / "wrong_shape.log")
    assert "cudnnSetTensor4dDescriptor(" in program("--all", SAMPLES / "wrong_shape.log")


def test_calls_share_a_function_unless_their_alignment_differs():
    log = "".join(logs.scale(address=0x7F0000000000 + shift) for shift in (0, 512, 4, 4096, 516))
    called = re.findall(r"scale_tensor_(\d)\(", main_of(program("-", stdin=log)))
    assert called == ["1", "1", "2", "1", "2"]


def test_a_long_log_gives_a_short_program():
    step = logs.scale() * 300 + logs.scale((3, 4, 8, 8)) + logs.scale((4, 4, 8, 8))
    main = main_of(program("-", stdin=logs.scale((5, 4, 8, 8)) + step * 20 + logs.scale()))
    assert re.findall(r"< (\d+);|_(\d)\(", main) == [
        ("", "1"), ("20", ""), ("300", ""), ("", "2"), ("", "3"), ("", "4"), ("", "2"),
    ]  # fmt: skip


def test_a_workspace_grows_on_another_cudnn_unless_strict_or_blamed():
    old = SAMPLES / "half_bwd_filter_algo1-v7605.log"
    assert "grow(1, &workSpace" in program(old)
    assert "grow(1, &workSpace" not in program("--strict", old)
    blamed = (SAMPLES / "wrong_shape.log").read_text().replace("is_valid_spatial_dim", "workspace")
    assert "grow(1, &workSpace" not in program("-", stdin=blamed)


def test_a_backward_call_gets_its_forward_call():
    log = DATA / "every_function-v91900-nogpu.log.zst"
    main = main_of(program("--match", "cudnnBatchNormalizationBackward\\(", "--last", 1, log))
    assert re.findall(r"(\w+)_\d\(.*?(, 0, 1)\)", main) == [
        ("batch_norm_forward", ", 0, 1"),
        ("batch_norm_backward", ", 0, 1"),
    ]


def test_options_of_the_program_are_refused_for_other_formats():
    for words in (["--to", "csv", "--strict"], ["--to", "c", "--free-memory", "search"]):
        assert run("export", *words, SAMPLES / "wrong_shape.log").returncode == 2


def test_program_claims_no_more_than_the_log_does():
    assert "The log shows no failure of these calls" in program(
        "--calls", 6, DATA / "odd_pointer.log"
    )
    message = re.sub(r".*algorithm.*\n", "", (DATA / "pytorch_error_message.txt").read_text())
    assert "one of the two other directions" in program("-", stdin=message)
