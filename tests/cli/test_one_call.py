"""The brief and indented forms of dump, selecting by kind, and an empty selection."""

import re

import pytest
from shapes import attention, convolution, with_engine, with_status

import logs
from support import CORPUS, DATA, INPUTS, SAMPLES, dump, run, summary

WRONG_SHAPE = SAMPLES / "wrong_shape.log"
ATTENTION = DATA / "jobs/attention-step.log"


def test_an_attention_call_in_brief():
    line = run("dump", "--brief", "--last", 1, ATTENTION).stdout
    assert line.startswith(
        "#4 line 22 1303/1303 cudnnBackendExecute: attention_forward, half, batch 3"
    )
    assert len(line) < 250


def test_the_indented_form_has_every_field_on_a_short_line():
    lines = run("dump", "--indent", "--last", 1, ATTENTION).stdout.splitlines()

    def flattened(fields, depth):
        for field in fields:
            yield "  " * depth + field["name"] + ":"
            yield from flattened(field.get("fields", []), depth + 1)

    (call,) = dump("--last", 1, ATTENTION)
    starts = list(flattened(call["arguments"], 1))
    assert len(starts) > 300
    assert all(line.startswith(start) for line, start in zip(lines[1:], starts, strict=False))
    assert lines[len(starts) + 1].endswith("cudnnBackendExecuteGraphVisualize")
    assert max(map(len, lines)) < 500


@pytest.mark.parametrize("form", ["--brief", "--indent"])
def test_control_characters_are_escaped(form, tmp_path):
    for name in ("a\x1b[2J.log", "b.log"):
        (tmp_path / name).write_text(logs.scale())
    assert "a\\x1b[2J.log:1 " in run("dump", form, tmp_path).stdout


@pytest.mark.parametrize("forms", ["--brief --indent", "--brief --raw", "--indent --json"])
def test_forms_that_do_not_go_together(forms):
    assert run("dump", *forms.split(), ATTENTION).returncode == 2


def test_a_set_up_call_prepares_the_next_operation_of_its_thread():
    def setter(thread):
        return logs.record("cudnnSetTensor4dDescriptor", thread=thread)

    log = setter(1) + setter(2) + logs.scale((2, 1, 1, 1), thread=2) + logs.scale((1, 1, 1, 1))
    log += logs.record("cudnnDestroyTensorDescriptor") + logs.scale() + setter(1)
    prepared = [call.get("prepares") for call in dump("--brief", "-", stdin=log)]
    assert [entry and entry["call"] for entry in prepared] == [4, 3, None, None, None, None, None]
    assert prepared[0]["certainty"] == "suspected" and "1x1x1x1" in prepared[0]["description"]
    assert dump("--brief", "--calls", 1, "-", stdin=log)[0]["prepares"] == prepared[0]


@pytest.mark.parametrize(
    ("log", "match", "kind"),
    [
        ("sdpa_causal", r"Finalize\(descriptor=EXECUTION_PLAN", "attention_forward"),
        (
            "resnet18_benchmark-legacy",
            "FindConvolutionBackwardFilter",
            "convolution_backward_filter",
        ),
        ("resnet18_amp-legacy", "GetConvolutionBackwardDataAlgorithm", "convolution_backward_data"),
    ],
)
def test_a_set_up_call_that_names_its_operation(log, match, kind):
    call = dump("--brief", "--match", match, CORPUS / f"h200/{log}.log.zst")[0]
    assert call["prepares"]["certainty"] == "shown"
    assert call["prepares"]["description"].startswith(f"{kind}, ")


def layer(name, direction="Forward", thread=1, size=8):
    """A call of a softmax whose channels stand for the layer's name."""
    dims = (size, ord(name), 1, 1)
    fields = [logs.HANDLE, *logs.tensor("xDesc", dims), *logs.tensor("yDesc", dims)]
    return logs.record(f"cudnnSoftmax{direction}", *fields, thread=thread)


def network(calls, backward_thread=1):
    """A small letter is a layer's forward call, and a capital its backward call."""
    return "".join(
        layer(name) if name.islower() else layer(name.lower(), "Backward", backward_thread)
        for name in calls.replace(" ", "")
    )


def positions(log, *selection):
    calls = dump("--brief", *selection, "-", stdin=log)
    return [call.get("position", {}).get("message") for call in calls if "operation" in call]


@pytest.mark.parametrize("backward_thread", [1, 2])
@pytest.mark.parametrize(
    ("calls", "last"),
    [
        ("abcCBA abcCBA abcCB", "softmax 2 of 3, backward pass, step 3"),
        ("abcCBA ab", "softmax 2 of 3, forward pass, step 2"),
        ("abacCABA", "softmax 4 of 4, backward pass, step 1"),
        ("aaaAAA aaaAAA aa", "softmax 2 of 3, forward pass, step 3"),
        ("abBA ab ab abB", "softmax 1 of 2, backward pass, step 4"),  # two evaluations
        ("abBA acCA abBA acCA abBA ac", "softmax 4 of 4, forward pass, step 3"),  # two networks
        ("abc abc ab", "softmax 2 of 3, step 3"),
        ("abac abac a", "softmax 1 of 4, step 3"),
        ("abcbcbcd", "softmax 8 of 8"),
        ("aaaa", "softmax 4 of 4"),
    ],
)
def test_where_the_last_call_stands(calls, last, backward_thread):
    assert positions(network(calls, backward_thread), "--last", 1) == [last]


def test_a_forward_call_that_the_backward_thread_repeats_is_in_the_backward_pass():
    step = (
        network("ab")
        + layer("b", thread=2)
        + network("B", 2)
        + layer("a", thread=2)
        + network("A", 2)
    )
    assert positions(step * 2)[-2] == "softmax 3 of 4, backward pass, step 2"


def test_steps_may_have_other_sizes():
    log = "".join(layer(name, size=size) for size in (3, 9, 4) for name in "ab")
    assert positions(log)[-1] == "softmax 2 of 2, step 3"


def test_a_step_of_a_language_model_ends_where_its_length_changes():
    log = "".join(attention(length) * 3 for length in (20, 21, 22))
    assert positions(log)[4] == "attention 2 of 3, step 2"


def test_trials_are_not_counted():
    log = "".join(with_engine(convolution(9), engine) for engine in "11223322")
    assert positions(log) == ["a trial of autotuning"] * 6 + [
        "convolution 1 of 2",
        "convolution 2 of 2",
    ]


def test_what_cannot_be_told_is_left_out():
    step = network("abBA")
    after_gap = positions(step + "[...]\n" + network("BA") + step)
    assert after_gap[4:7] == [None, None, "softmax 1 of 2, forward pass"]
    assert set(positions((layer("a") + layer("a", thread=2)) * 3)) == {None}


def test_summary_says_where_a_failed_call_stands():
    failed = network("abcCBA abcCBA abcCB") + logs.status("cudnnGetErrorString", "EXECUTION_FAILED")
    assert (
        "It is softmax 2 of 3, backward pass, step 3." in run("summary", "-", stdin=failed).stdout
    )
    first_step = convolution(5) + with_status(convolution(4), "EXECUTION_FAILED")
    (failure,) = summary(
        "-", stdin=layer("a", thread=645).replace("Process=1;", "Process=645;") + first_step
    )["failures"]
    assert (failure["position"]["index"], failure["position"]["total"]) == (2, None)


def test_summary_says_what_a_failed_set_up_call_prepares():
    text = (SAMPLES / "half_bwd_filter_algo1-v7605.log").read_text()
    query = text.replace(
        "cudnnConvolutionBackwardFilter(", "cudnnGetConvolutionBackwardFilterWorkspaceSize("
    )
    process, thread = re.search(r"Process=(\d+); Thread=(\d+)", text).groups()
    query += logs.status("cudnnGetErrorString", "NOT_SUPPORTED", process=process, thread=thread)
    assert (
        "It prepares convolution_backward_filter, half" in run("summary", "-", stdin=query).stdout
    )


@pytest.mark.parametrize(
    ("log", "last"),
    [
        (CORPUS / "h200/resnet50_amp.log.zst", "convolution 53 of 53, backward pass, step 3"),
        (CORPUS / "h200/resnet18_benchmark.log.zst", "convolution 20 of 20, backward pass, step 2"),
        (CORPUS / "h200/jax_conv.log.zst", "convolution 1 of 1, backward pass, step 1"),
        (CORPUS / "h200/lstm.log.zst", "rnn 1 of 1, backward pass, step 2"),
        (INPUTS / "models/llama_generate", "attention 2 of 2, step 8"),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_positions_in_real_models(log, last):
    assert dump("--brief", "--last", 1, log)[0]["position"]["message"] == last


@pytest.mark.parametrize(
    ("kinds", "selected"),
    [
        ("softmax_backward", ["softmax_backward"]),
        ("softmax", ["softmax_forward", "softmax_backward"]),
        ("backward, attention", ["softmax_backward", "attention_forward"]),
    ],
)
def test_selecting_by_kind(kinds, selected):
    log = network("aA") + attention(8) + convolution(8)
    calls = dump("--brief", "--kind", kinds, "-", stdin=log)
    assert [call["operation"]["kind"] for call in calls] == selected
    operations = summary("--kind", kinds, "-", stdin=log)["operations"]
    assert [entry["kind"] for entry in operations] == selected


@pytest.mark.parametrize(
    ("selection", "why"),
    [
        ("--kind conv", "the kinds in the log are attention_forward"),
        ("--calls 900", "the last call is number 4"),
        ("--process 5", "the log has no process 5"),
        ("--thread 5", "the log has no thread 5"),
        ("--match nothing", ""),
    ],
)
@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("summary", 2),
        ("summary --json", 2),
        ("dump", 0),
        ("dump --brief", 0),
        ("dump --raw", 0),
        ("replay --dry-run", 4),
        (f"diff {ATTENTION}", 2),
        ("export --to c -o out", 2),
        ("export --to html -o out", 2),
        ("reduce -o out", 2),
    ],
)
def test_an_empty_selection_is_reported(command, code, selection, why, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = run(*command.split(), *selection.split(), ATTENTION)
    assert done.stderr.count("no call is selected") == 1 and why in done.stderr
    assert done.returncode == code
    assert (done.stdout == "" or code == 4) and not list(tmp_path.iterdir())


def test_a_program_of_set_up_calls_alone_is_refused():
    done = run("export", "--to", "c", "--calls", "5-6", WRONG_SHAPE)
    assert (done.returncode, done.stdout) == (2, "")
    assert run("export", "--to", "c", "--all", "--calls", "5-6", WRONG_SHAPE).returncode == 0
