"""PyTorch's error message, and input with nothing to work on."""

from random import Random

import pytest

import forms
import logs
from support import CORPUS, DATA, corpus_file, dump, messages, plan, run, summary

MESSAGE = (DATA / "pytorch_error_message.txt").read_text()
WITHOUT_DIRECTION = MESSAGE.replace("Forward algorithm: 1\n", "")
DIRECTIONS = [f"cudnnConvolution{name}" for name in ("Forward", "BackwardData", "BackwardFilter")]


def test_message_becomes_a_convolution():
    result = summary("-", stdin=MESSAGE)
    assert (result["cudnn_versions"], result["functions"]) == ([], {DIRECTIONS[0]: 1})
    [failure] = result["failures"]
    assert (failure["status"], failure["certainty"]) == (
        "CUDNN_STATUS_EXECUTION_FAILED_CUDART",
        "shown",
    )
    [operation] = result["operations"]
    assert operation["algorithm"] == "CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM"
    assert plan("-", stdin=MESSAGE)["verdict"] == "planned"


def test_message_is_the_problem_that_cudnn_logged():
    [described] = summary("-", stdin=MESSAGE)["operations"]
    logged = summary(CORPUS / "failures/sticky_error-legacy.log")["operations"][0]
    for key in ("kind", "tensors", "parameters", "algorithm"):
        assert described[key] == logged[key]


@pytest.mark.parametrize(
    ("line", "function", "algorithm"),
    [
        ("Backward data algorithm: 4", DIRECTIONS[1], "BWD_DATA_ALGO_WINOGRAD"),
        ("Backward filter algorithm: 3", DIRECTIONS[2], "BWD_FILTER_ALGO_3"),
    ],
)
def test_backward_directions(line, function, algorithm):
    [operation] = summary("-", stdin=WITHOUT_DIRECTION + line)["operations"]
    assert (operation["function"], operation["algorithm"]) == (
        function,
        f"CUDNN_CONVOLUTION_{algorithm}",
    )


def test_without_a_direction_all_three_are_run_and_none_is_certain():
    assert list(plan("-", stdin=WITHOUT_DIRECTION)["functions"]) == DIRECTIONS
    assert {entry["certainty"] for entry in summary("-", stdin=WITHOUT_DIRECTION)["failures"]} == {
        "suspected"
    }


def test_reported_message():
    result = plan(corpus_file("reported/pytorch_dump_flattened.txt"))
    assert (result["verdict"], list(result["functions"])) == ("planned", DIRECTIONS)


@pytest.mark.parametrize(
    "form",
    [
        *forms.LABELS,
        *forms.STAMPS,
        *forms.QUOTES,
        forms.docker,
        forms.no_break_spaces,
        lambda lines, _: [" ".join(lines)],
    ],
)
def test_pasted_message(form):
    pasted = "\n".join(form(MESSAGE.splitlines(), Random(0)))
    [found], [clean] = dump("-", stdin=pasted), dump("-", stdin=MESSAGE)
    assert (found["status"], found["arguments"]) == (clean["status"], clean["arguments"])


def test_message_adds_a_call_only_where_the_log_shows_none_that_failed():
    failed = logs.scale() + logs.status("cudnnGetErrorString", "BAD_PARAM")
    assert DIRECTIONS[0] not in summary("-", stdin=failed + MESSAGE)["functions"]
    assert summary("-", stdin=logs.scale() + MESSAGE)["failures"][0]["function"] == DIRECTIONS[0]


def test_messages_of_two_ranks_come_apart_or_are_refused():
    other = MESSAGE.replace("448, 448", "224, 224").replace("EXECUTION_FAILED_CUDART", "BAD_PARAM")
    pairs = list(zip(MESSAGE.splitlines(), other.splitlines(), strict=True))
    found = dump("-", stdin="".join(f"[rank0]: {a}\n[rank1]: {b}\n" for a, b in pairs))
    alone = dump("-", stdin=MESSAGE) + dump("-", stdin=other)
    assert [(c["status"], c["arguments"]) for c in found] == [
        (c["status"], c["arguments"]) for c in alone
    ]
    done = run("dump", "-", stdin="".join(f"{a}\n{b}\n" for a, b in pairs))
    assert (done.returncode, done.stdout) == (2, "")


@pytest.mark.parametrize(
    "between", ["step\n" * 500, "RuntimeError: no valid algorithm\n"], ids=["far", "other"]
)
def test_message_does_not_take_the_status_of_an_earlier_error(between):
    pasted = MESSAGE.replace("You can try", between + "You can try")
    assert [entry["status"] for entry in summary("-", stdin=pasted)["failures"]] == ["unknown"]


def test_address_that_is_cut_is_not_used():
    assert (
        "0x7f13bb" not in run("dump", "-", stdin=MESSAGE[: MESSAGE.index("e00000\nForward")]).stdout
    )


def test_message_beside_a_log_without_arguments_gives_them():
    log = (DATA / "sticky_error-level2-console.log").read_text() + MESSAGE
    assert plan("-", stdin=log)["functions"] == {DIRECTIONS[0]: 1}


def test_message_that_is_not_whole():
    done = run("dump", "-", stdin=MESSAGE[: MESSAGE.index("dimA = 2, 162, 1") + 15])
    assert done.returncode == 2
    assert "line 24: PyTorch's message is not whole: dimA" in done.stderr


@pytest.mark.parametrize(
    ("content", "what"),
    [
        ("", "is empty"),
        ("\n".join(forms.CUBLAS), "is a cuBLAS log"),
        ("[cudnn_frontend] INFO: Building the operation graph\n", "is a cudnn-frontend log"),
        ("Epoch 1\n", "holds no cuDNN record"),
        (b"7z\xbc\xaf\x27\x1c", "is a 7-Zip archive"),
        (Random(0).randbytes(5000), "holds no whole cuDNN record"),
    ],
    ids=["empty", "cuBLAS", "frontend", "text", "7z", "binary"],
)
def test_input_with_nothing_to_work_on(content, what):
    for command in ("summary", "dump", "replay"):
        done = run(command, "-", stdin=content)
        assert (done.returncode, done.stdout) == (2, "")
        assert what in done.stderr
        assert "CUDNN_LOGLEVEL_DBG=3" in done.stderr


def test_log_at_error_level_says_how_to_get_a_full_one():
    text = run("summary", DATA / "sticky_error-level2-console.log").stdout
    assert "only warnings and errors" in text
    assert "CUDNN_LOGLEVEL_DBG=3" in text


def test_file_of_a_job_that_is_no_log_is_named(tmp_path):
    (tmp_path / "cudnn-1.log").write_text(logs.scale())
    (tmp_path / "cudnn-2.log").write_text("")
    assert "this file is empty" in messages(summary(tmp_path)["damage"])


@pytest.mark.parametrize("text", ["Epoch 1\n", "\n".join(forms.CUBLAS)], ids=["console", "cuBLAS"])
def test_text_beside_a_log_is_named_and_is_no_damage(tmp_path, text):
    (tmp_path / "cudnn.log").write_text(logs.scale())
    (tmp_path / "other.txt").write_text(text)
    for result in (summary(tmp_path), plan(tmp_path)):
        (unused,) = result["files_not_read"]
        assert unused["file"].endswith("other.txt") and "no cuDNN record" in unused["reason"]
        assert result["damage"] == []
    assert "other.txt was not used" in run("dump", tmp_path).stderr
