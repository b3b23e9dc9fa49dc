"""Damage costs only what it touched, is listed with line and cause, and is never replayed."""

import gzip
from random import Random

import pytest

import logs
from support import CORPUS, DATA, SAMPLES, dump, messages, plan, summary, unpack

WHOLE = logs.scale()
LINES = WHOLE.count("\n")
ERROR = logs.status("cudnnGetErrorString", "BAD_PARAM")


def damage(log):
    return [(entry["line"], entry["message"]) for entry in summary("-", stdin=log)["damage"]]


@pytest.mark.parametrize(
    ("damaged", "line", "cause"),
    [
        (WHOLE[:300] + "\n", 1, "is torn"),
        (WHOLE[:300], 1, "is torn"),
        (WHOLE.replace("[2,4,8,8]", "[2,4,[...],8]"), 6, "shortened by hand"),
        (WHOLE.replace("i!         nbDims", "[...]\ni!         nbDims"), 5, "lines were left out"),
        (WHOLE.replace("i!         nbDims", "…\ni!         nbDims"), 5, "lines were left out"),
        (WHOLE.replace("val=4;", "val=\x014;"), 5, "binary bytes"),
        (WHOLE.replace("val=4;", "val=\0\0\0\0\0;"), 5, "5 NUL bytes"),
        (WHOLE.replace("0x7f0000000000", "0x7f0000\n000000"), 8, "stops short"),
    ],
    ids=["torn", "torn in mid-line", "[...]", "elision", "ellipsis", "binary", "NUL", "wrapped"],
)
def test_damaged_call_is_listed_and_skipped_and_its_neighbours_are_whole(damaged, line, cause):
    log = WHOLE + damaged + WHOLE
    assert any(at == LINES + line and cause in text for at, text in damage(log)), damage(log)
    result = plan("-", stdin=log)
    assert result["functions"] == {"cudnnScaleTensor": 2}
    assert [(entry["call"], entry["count"]) for entry in result["skipped"]] == [(2, 1)]


def test_log_cut_at_both_ends():
    log = WHOLE[200:] + WHOLE + WHOLE[:300]
    assert [text for _, text in damage(log)] == [
        "the log starts inside a record",
        "the log ends inside the record of cudnnScaleTensor",
    ]
    assert plan("-", stdin=log)["functions"] == {"cudnnScaleTensor": 1}


@pytest.mark.parametrize(
    "gap", ["[...]\n", "\0" * 100, WHOLE[200:], "I! CuD\n", "\x01\x02\x03\x04\xff\n"], ids=repr
)
def test_status_after_a_gap_is_not_pinned_on_the_call_before_it(gap):
    assert summary("-", stdin=WHOLE + ERROR)["failures"] != []
    result = summary("-", stdin=WHOLE + gap + ERROR)
    assert "cudnnScaleTensor" not in [entry["function"] for entry in result["failures"]]
    assert len(result["damage"]) == 1


def test_another_threads_loss_costs_this_one_nothing():
    result = summary("-", stdin=WHOLE + logs.scale(thread=2)[200:] + ERROR)
    assert [entry["call"] for entry in result["failures"]] == [1]


@pytest.mark.parametrize("seed", range(60))
def test_whatever_is_cut_out_no_changed_call_is_planned(seed):
    random = Random(seed)
    log = (DATA / "odd_pointer.log").read_text()
    start = random.randrange(len(log))
    end = start + random.randrange(1, 400)
    damaged = log[:start] + random.choice(["\0" * 9, "[...]", "\n[...]\n", "\x02"]) + log[end:]
    skipped = {entry["call"] for entry in plan("-", stdin=damaged)["results"]}
    originals = [c["arguments"] for call in dump("-", stdin=log) for c in (call, *call["nested"])]
    for call in dump("-", stdin=damaged):
        assert call["arguments"] in originals or call["cut"] or call["call"] in skipped


def test_truncated_archive_keeps_what_came_before():
    packed = gzip.compress((SAMPLES / "wrong_shape.log").read_bytes() * 3, compresslevel=0)
    result = summary("-", stdin=packed[: len(packed) // 2])
    assert "the archive is cut short" in messages(result["damage"])
    assert result["failures"][0]["call"] == 16


def test_graph_that_cudnn_cut_is_completed_from_its_neighbours():
    result = plan(CORPUS / "graphs/sdpa_fp8_bprop.log.zst")
    assert result["damage"] == []
    assert (result["verdict"], result["functions"]["cudnnBackendExecute"]) == ("planned", 1)


def test_graph_that_cudnn_cut_is_damage_if_nothing_completes_it():
    log = unpack(CORPUS / "graphs/sdpa_fp8_bprop.log.zst").replace(
        b"GraphVisualize", b"OtherVisualize"
    )
    expected = "cut the record of cudnnBackendExecute at its size limit of 64 KiB"
    assert expected in messages(summary("-", stdin=log)["damage"])


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("v7605-2proc-late-start", "put %i in the name"),
        ("v91900-2proc-late-start", "put %i in the name"),
        ("v91900-4proc-one-file-torn", "put %i in the name"),
        ("v7605-4proc-one-pipe-bigrecords", "size limit of 8 KiB"),
        ("v8401-biggraph-tail-nogpu", "size limit of 16 KiB"),
        ("v8907-biggraph-tail-nogpu", "size limit of 32 KiB"),
        ("v8907-killed-bigrecord", "the log ends inside"),
    ],
)
def test_real_damage(name, cause):
    assert cause in messages(summary(CORPUS / f"versions/{name}.log.zst")["damage"])


@pytest.mark.parametrize("name", ["4proc-one-pipe", "4thread-one-file", "killed"])
def test_real_logs_without_damage(name):
    assert summary(CORPUS / f"versions/v91900-{name}.log.zst")["damage"] == []


def test_tail_of_a_log_still_shows_that_something_failed():
    tail = "".join((SAMPLES / "wrong_shape.log").read_text().splitlines(keepends=True)[-25:])
    [failure] = summary("-", stdin=tail)["failures"]
    assert (failure["status"], failure["certainty"]) == ("CUDNN_STATUS_BAD_PARAM", "suspected")
    assert "is not in the log" in messages(plan("-", stdin=tail)["skipped"])


def test_dots_in_a_printed_array_are_no_gap():
    result = summary("-", stdin=WHOLE + "[[1 2]\n ...\n [3 4]]\n" + ERROR)
    assert (result["damage"], result["failures"][0]["call"]) == ([], 1)


def test_refused_query_is_not_replayed_as_the_failure_of_a_log_that_lacks_its_end():
    refused = logs.record("cudnnBackendFinalize") + logs.status(
        "cudnnBackendFinalize", "NOT_SUPPORTED"
    )
    assert "cudnnBackendFinalize" in messages(plan("-", stdin=refused)["skipped"])
    assert "cudnnBackendFinalize" not in messages(plan("-", stdin=refused + WHOLE[:100])["skipped"])
