"""However a log was saved or pasted, it gives the same calls."""

import functools
import itertools
import subprocess
from random import Random

import pytest

import forms
from support import CORPUS, DATA, SAMPLES, corpus_logs, dump, summary

CLEAN = [SAMPLES / "wrong_shape.log", SAMPLES / "convolution_graph.log", DATA / "odd_pointer.log"]


def without_places(value):
    if isinstance(value, list):
        return [without_places(item) for item in value]
    if isinstance(value, dict):
        return {k: without_places(v) for k, v in value.items() if k not in ("file", "line")}
    return value


def calls(log):
    return without_places(dump("-", stdin=log))


@functools.cache
def clean_calls(path):
    return calls(path.read_bytes())


def assert_same_calls(path, log):
    assert calls(log) == clean_calls(path)
    assert summary("-", stdin=log)["damage"] == []


def lines_of(path):
    return path.read_text().splitlines()


@pytest.mark.parametrize("name", corpus_logs("pasted"))
def test_pasted_log_equals_its_clean_one(name):
    assert_same_calls((CORPUS / name).with_name("clean.log"), (CORPUS / name).read_bytes())


@pytest.mark.parametrize(
    "form", [*itertools.chain(*forms.STAGES, forms.ALONE)], ids=lambda form: form.__name__
)
def test_each_form(form):
    for path in CLEAN:
        assert_same_calls(path, "\n".join(form(lines_of(path), Random(1))))


@pytest.mark.parametrize("seed", range(300))
def test_any_mix_of_forms(seed):
    random = Random(seed)
    path = random.choice(CLEAN)
    mix = [random.choice(stage) for stage in forms.STAGES if random.random() < 0.35]
    print([form.__name__ for form in mix])
    lines = lines_of(path)
    for form in mix:
        lines = form(lines, random)
    assert_same_calls(
        path, random.choice(["\n", "\r\n"]).join(lines).encode(random.choice(forms.ENCODINGS))
    )


@pytest.mark.parametrize("seed", range(80))
def test_interleaved_ranks_come_apart(seed):
    random = Random(seed)
    label = random.choice(
        [
            "[default{}]:",
            "{:2}: ",
            "[1,{}]<stderr>:",
            "trainer-{}  | ",
            "10.0.0.{}: ",
            "[Rank {}/16] ",
            "[4711.{}] ",
            "node1:1{}: ",
        ]
    )
    form = random.choice([forms.no_blank_lines, forms.flat, forms.callback, forms.julia])
    logs = {rank: random.choice(CLEAN) for rank in range(random.choice([2, 3, 12]))}
    ranks = {}
    for rank, path in logs.items():
        lines = [line.replace("Process=", f"Process={rank + 11}0") for line in lines_of(path)]
        ranks[rank] = [label.format(rank) + line for line in form(lines, random)][::-1]
    turns = [rank for rank, lines in ranks.items() for _ in lines]
    random.shuffle(turns)
    console = [ranks[rank].pop() for rank in turns]
    outer = random.choice([forms.no_blank_lines, *forms.STAMPS, forms.QUOTES[3]])
    print(label, form.__name__, outer.__name__)
    found = dump("-", stdin="\n".join(outer(console, random)))

    assert [call["call"] for call in found] == sorted(call["call"] for call in found)
    for rank, path in logs.items():
        own = [call for call in found if str(call["process"]).startswith(f"{rank + 11}0")]
        assert [(call["function"], call["status"], call["arguments"]) for call in own] == [
            (call["function"], call["status"], call["arguments"]) for call in clean_calls(path)
        ]


@pytest.mark.parametrize("seed", range(20))
def test_containers_that_share_a_process_id_are_two_processes(seed):
    failing = lines_of(SAMPLES / "wrong_shape.log")
    healthy = "\n".join(failing).split("E! CuDNN")[0].splitlines()
    ranks = [
        [f"w-{rank}  | {line}" for line in reversed(lines)]
        for rank, lines in enumerate([failing, healthy])
    ]
    turns = [rank for rank, lines in enumerate(ranks) for _ in lines]
    Random(seed).shuffle(turns)
    console = [ranks[rank].pop() for rank in turns]
    result = summary("-", stdin="\n".join(console))
    [failure] = result["failures"]
    assert (result["processes"], failure["function"]) == (2, "cudnnConvolutionForward")
    assert console[failure["line"] - 1].startswith("w-0")


@pytest.mark.parametrize(
    "separator", ["\r", " ", "\0", "\\n"], ids=["CR", "joined", "NUL", "escaped"]
)
def test_other_line_ends(separator):
    path = SAMPLES / "convolution_graph.log"
    lines = forms.no_blank_lines(lines_of(path), None)
    assert_same_calls(
        path, separator.join(forms.callback(lines, None) if separator == "\0" else lines)
    )


def test_lines_are_those_of_the_file_as_it_was_sent():
    lines = forms.double_spaced(forms.LABELS[1](lines_of(DATA / "odd_pointer.log"), None), None)
    [failure] = summary("-", stdin="\n".join(lines))["failures"]
    assert "cudnnConvolutionForward() called" in lines[failure["line"] - 1]
    assert failure["reason"] in lines[failure["evidence"][1]["line"] - 1]


@pytest.mark.parametrize(
    "name",
    [
        name
        for name in corpus_logs("graphs", "versions", "failures")
        + [f"h200/{stem}.log.zst" for stem in ("gru_packed", "ctc_and_sampler", "sdpa_dropout")]
        if "proc" not in name and "dynamic" not in name
    ],
)
def test_lost_indentation_is_restored_for_every_descriptor(name):
    text = subprocess.check_output(["zstd", "-dcf", CORPUS / name]).decode()
    assert calls("\n".join(forms.flat(text.split("\n"), None))) == calls(text)
