"""cudnn-frontend's own log: alone, and beside the backend log of the same run."""

import re
from random import Random

import pytest

import forms
from exported import compile_program, export_program, needs_headers
from support import DATA, messages, plan, report, run, summary, unpack

FOLDER = DATA / "frontend"
RUNS = ["llama_train", "nested_attention", "sdpa_causal", "graphs-1.35"]
VERSIONS = pytest.mark.parametrize("version", ["1.15", "1.35"])


def frontend(name):
    return FOLDER / f"{name}-fe.log.zst"


def backend(name):
    return FOLDER / f"{name}-be.log.zst"


def text_of(name):
    return unpack(frontend(name)).decode()


def outline(result):
    """PyTorch passes the scale when it runs a graph, so only the backend log has it."""
    return [
        (entry["kind"], entry["count"], entry["engine"], entry.get("attention", {}) | {"scale": 0})
        for entry in result["operations"]
    ]


@pytest.mark.parametrize("name", RUNS)
def test_both_logs_describe_the_same_operations(name):
    alone = summary(frontend(name))
    assert outline(alone) == outline(summary(backend(name)))
    assert (alone["failures"], alone["findings"], alone["damage"]) == ([], [], [])
    assert report("diff", frontend(name), backend(name))["equal"]


def test_both_versions_of_the_json_give_the_same_graphs():
    result = report("diff", "--calls", "1-12", frontend("graphs-1.15"), frontend("graphs-1.35"))
    assert (result["equal"], result["shared_problems"]) == (True, 6)


@pytest.mark.parametrize("other", [frontend, backend])
@pytest.mark.parametrize(
    ("old", "new", "field"),
    [
        ('"padding_mask":true', '"padding_mask":false', "padded"),
        ('"3E000000"', '"3E800000"', "scale"),
        ('"GELU_FWD"', '"TANH_FWD"', "pointwiseMode"),
    ],
)
def test_diff_names_what_changed(tmp_path, other, old, new, field):
    changed = tmp_path / "changed.log"
    changed.write_text(text_of("graphs-1.35").replace(old, new))
    done = run("diff", "--all", changed, other("graphs-1.35"))
    assert done.returncode == 1 and re.search(rf"^ +{field}\b.*: ", done.stdout, flags=re.M)


def test_comparing_attention_with_the_backend_log_cannot_take_a_pipe():
    done = run("diff", "-", backend("sdpa_causal"), stdin=text_of("sdpa_causal"))
    assert done.returncode == 2 and "save it to a file" in done.stderr


@VERSIONS
def test_only_attention_needs_the_backend_log(version):
    result = plan(frontend(f"graphs-{version}"))
    assert (result["verdict"], result["functions"]) == ("incomplete", {"cudnnBackendExecute": 12})
    assert "the backend log" in messages(result["skipped"])


@needs_headers
def test_graphs_are_exported(tmp_path):
    compile_program(export_program(tmp_path, frontend("graphs-1.15")))


@VERSIONS
def test_refused_graphs(version):
    result = summary(frontend(f"refused-{version}"))
    assert [(entry["status"], entry["source"]) for entry in result["failures"]] == [
        ("GRAPH_NOT_SUPPORTED", "frontend"),
        ("HEURISTIC_QUERY_FAILED", "frontend"),
    ]
    assert result["failures"][0]["reason"] == "hidden_dim should be multiple of 8"
    assert [(entry["rule"], entry["call"]) for entry in result["findings"]] == [
        ("frontend-refusal", 1),
        ("no-engine", 2),
    ]


def test_refusal_that_other_graphs_follow_may_be_a_probe():
    result = summary("-", stdin=text_of("refused-1.15") + text_of("graphs-1.15"))
    assert [entry["certainty"] for entry in result["failures"]] == ["suspected"] * 2


def test_error_after_a_graph_has_run_is_not_certainly_its_own():
    error = "[cudnn_frontend] ERROR: something at graph.h:1\n"
    [failure] = summary("-", stdin=text_of("sdpa_causal") + error)["failures"]
    assert (failure["certainty"], failure["reason"]) == ("suspected", "something")


def test_attention_with_dropout_and_with_a_bias():
    """PyTorch also ran a convolution, of which the frontend logs no graph."""
    found = summary(frontend("dropout_and_bias"))["operations"]
    settings = [(entry["attention"]["dropout"], entry["attention"]["bias"]) for entry in found]
    assert settings == [(0.1, False)] * 2 + [(0, True)] * 2
    assert "bias" in [tensor["name"] for tensor in found[2]["tensors"]]


def test_backend_log_gets_the_graph_that_only_the_frontend_saw():
    result = summary(backend("refused-1.35"), frontend("refused-1.35"))
    assert "frontend-refusal" in [entry["rule"] for entry in result["findings"]]


@pytest.mark.parametrize("order", [(frontend, backend), (backend, frontend)])
def test_beside_the_backend_log_it_adds_names_and_no_calls(order):
    result = summary(*(log("graphs-1.35") for log in order))
    assert result["functions"] == summary(backend("graphs-1.35"))["functions"]
    assert result["damage"] == []
    names = {
        entry["tensor"]: entry["name"] for entry in result["operations"][-1]["frontend_tensors"]
    }
    assert (names["Q"], names["seq_len_kv"]) == ("queries", "key_lengths")


@pytest.mark.parametrize("word", ["Uid", "uid"], ids=["1.17", "1.35"])
def test_dumped_lengths_are_added_to_the_backend_log(tmp_path, word):
    """The line has the form that log_dump_tensor_content gives it in the frontend's headers."""
    execution = "[cudnn_frontend] INFO: Executing eng9_k24=7...\n"
    dumped = f"[cudnn_frontend] Tensor Dump {word}: 13 Name: Seq_q Data: [%s]\n{execution}"
    both = dumped % "100, 37, 256" + dumped % "1, 2, 3"
    (tmp_path / "fe.log").write_text(text_of("nested_attention").replace(execution, both))
    logs = tmp_path / "fe.log", backend("nested_attention")
    [operation] = summary(*logs)["operations"]
    [lengths] = [entry for entry in operation["frontend_tensors"] if entry["dumps"]]
    assert (lengths["tensor"], lengths["first_values"], lengths["last_values"]) == (
        "seq_len_q",
        [100, 37, 256],
        [1, 2, 3],
    )
    assert (
        "held [100, 37, 256] at first and [1, 2, 3] in the last of 2"
        in run("summary", *logs).stdout
    )


def test_log_of_another_run_adds_no_names():
    result = summary(frontend("llama_train"), backend("sdpa_causal"))
    assert not any("frontend_tensors" in entry for entry in result["operations"])


@pytest.mark.parametrize("form", [forms.LABELS[0], forms.STAMPS[0], forms.QUOTES[0], forms.docker])
def test_pasted_log(form):
    pasted = "\n".join(form(text_of("graphs-1.15").splitlines(), Random(0)))
    assert report("diff", "-", frontend("graphs-1.15"), stdin=pasted)["equal"]


def test_graph_that_is_cut_is_damage():
    text = text_of("graphs-1.35")
    result = summary("-", stdin=text[: text.rindex('"tensors"')])
    assert len(result["operations"]) == 6
    assert "its JSON is cut short" in messages(result["damage"])


@pytest.mark.parametrize("separator", ["\n", " ", "\r"])
def test_error_in_a_part_without_a_graph_is_reported(separator):
    lines = [line for line in text_of("refused-1.35").splitlines() if '{"context"' not in line]
    result = summary("-", stdin=separator.join(lines))
    [failure] = result["failures"]
    assert "[cudnn_frontend] ERROR" in failure["evidence"][0]["message"] and result["request"]


def test_convolution_that_lacks_a_tensor_is_left_to_cudnn_to_refuse():
    text = text_of("graphs-1.35").replace('"inputs":{"DY"', '"inputs":{"DX"', 1)
    assert plan("-", stdin=text)["functions"]["cudnnBackendExecute"] >= 5


def test_execution_that_names_only_a_shared_plan_is_not_guessed():
    text = text_of("nested_attention")
    again = "".join(line + "\n" for line in text.splitlines() if "INFO: Execut" in line)
    result = summary("-", stdin=text + text.replace("256,64", "128,64") + again)
    assert [entry["count"] for entry in result["operations"]] == [1, 1]
    assert "does not say which graph ran in 1 execution" in messages(result["damage"])
