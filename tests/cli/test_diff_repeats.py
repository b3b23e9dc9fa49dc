"""diff finds one changed call among many, and compares graphs that cannot be read whole."""

import re

import pytest
from graphs import Graph

from logs import scale
from support import CORPUS, DATA, SAMPLES, report, summary, unpack

CONVOLUTION = (SAMPLES / "half_bwd_filter_algo1-v7605.log").read_text()
ATTENTION = unpack(DATA / "diff-scale-a.log.zst").decode()


@pytest.fixture
def diff(tmp_path):
    def compare(*logs):
        for number, log in enumerate(logs):
            (tmp_path / f"{number}.log").write_text(log)
        return report("diff", *(tmp_path / f"{n}.log" for n in range(len(logs))))

    return compare


def with_algorithms(digits):
    return "".join(re.sub(r"ALGO_1 \(1\)", f"ALGO_{n} ({n})", CONVOLUTION) for n in digits)


@pytest.mark.parametrize("digits", ["01", "101", "1101", "1111011", "0001", "1010", "1110"])
def test_a_changed_choice_is_not_taken_for_autotuning(diff, digits):
    result = diff(with_algorithms("1" * len(digits)), with_algorithms(digits))
    assert [entry["differences"] for entry in result["changed"]] == [["algorithm"]]
    operations = summary("-", stdin=with_algorithms(digits))["operations"]
    assert [entry["trial"] for entry in operations] == [False, False]


@pytest.mark.parametrize("digits", ["0311", "1031", "11001", "00111"])
def test_the_trials_of_autotuning_are_no_difference(diff, digits):
    assert diff(with_algorithms("1"), with_algorithms(digits))["equal"]


def test_a_pair_of_choices_before_autotuning_was_only_tried():
    process, thread = re.search(r"Process=(\d+); Thread=(\d+)", CONVOLUTION).groups()
    between = scale(process=process, thread=thread, version=7605)
    runs = [with_algorithms(digits) for digits in ("45", "013", "1")]
    operations = summary("-", stdin=between.join(runs))["operations"]
    used = [
        entry["algorithm"][-1] for entry in operations if entry["algorithm"] and not entry["trial"]
    ]
    assert used == ["1"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (
            "val=[2,8,512,64];",
            "val=[2,8,512,32];",
            "[2,8,512,32] in the text record and [2,8,512,64]",
        ),
        ("POINTWISE_EXP (13)", "POINTWISE_LOG (15)", "LOG in the text record"),
        ('"value":0.125', '"value":0.25', "0.125 in the text record and 0.25 in the JSON"),
    ],
)
def test_a_change_in_only_the_tree_or_only_the_json_is_named(diff, old, new, words):
    assert old in ATTENTION
    [change] = diff(ATTENTION * 3, ATTENTION * 2 + ATTENTION.replace(old, new))["changed"]
    [field] = change["fields"]
    assert field["values"][0] == "none" and words in field["values"][1]


@pytest.mark.parametrize("name", ["sdpa_fp8_bprop", "sdpa_forward_paged_caches_decode_and_prefill"])
def test_the_tree_that_cudnn_writes_agrees_with_its_json(diff, name):
    log = unpack(CORPUS / f"graphs/{name}.log.zst").decode()
    assert diff(log, re.sub(r"(?m)^i! {21}.*\n", "", log))["equal"]


def test_graphs_that_are_cut_and_have_no_json_are_compared_as_text(diff):
    log = unpack(CORPUS / "graphs/sdpa_fp8_bprop.log.zst").decode()
    log = re.sub(r"(?s)I! CuDNN [^\n]*GraphVisualize.*?Process=[^\n]*\n", "", log)
    assert [entry["kind"] for entry in summary("-", stdin=log)["operations"]] == ["unknown_graph"]
    assert diff(log, log.replace("Process=", "Process=1").replace("addr=0x", "addr=0x1"))["equal"]
    result = diff(log, log.replace("val=[2,2,512,", "val=[2,2,768,"))
    assert not result["equal"] and "differs between the logs" in result["notes"][0]


def test_a_seed_that_is_passed_by_value_is_no_difference(diff):
    def attention(seed):
        graph = Graph()
        q, k, v, o = (graph.tensor([2, 4, 64, 32]) for _ in range(4))
        state = [graph.tensor([1, 1, 1, 1], "INT64", isByValue=True, value=seed) for _ in range(2)]
        graph.node("SDPA_FWD", Q=q, K=k, V=v, O=o, dropoutSeed=state[0], dropoutOffset=state[1])
        return graph.log()

    result = diff(attention(1), attention(2))
    assert (result["equal"], result["shared_problems"]) == (True, 1)
