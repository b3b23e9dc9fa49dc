"""Input past a limit is refused clearly, and the rest is read."""

import pytest

import logs
from support import dump, messages, plan, run, summary

MIB = 1 << 20


def test_line_length():
    result = summary("-", stdin="x" * (5 * MIB) + logs.scale())
    assert "longer than the limit of 1 MiB" in messages(result["damage"])
    assert result["functions"] == {"cudnnScaleTensor": 1}


def test_record_size():
    huge = logs.scale().replace(
        "i!     alpha", "i!     a: type=int; val=1;\n" * 80000 + "i!     alpha"
    )
    result = plan("-", stdin=huge + logs.scale())
    assert "larger than the limit of 1 MiB" in messages(result["damage"])
    assert result["functions"] == {"cudnnScaleTensor": 1}


def test_nesting():
    blocks = "".join(f"i!     {' ' * depth}a: type=T:\n" for depth in range(500))
    result = plan("-", stdin=logs.scale().replace("i! Time", blocks + "i! Time"))
    assert "nested deeper than the limit of 32" in messages(result["skipped"])


def test_rank():
    assert "limit of 32" in messages(plan("-", stdin=logs.scale((1,) * 33))["skipped"])


def test_length_of_an_array_that_has_to_be_made_up():
    log = logs.record(
        "cudnnGetRNNWorkspaceSize",
        logs.HANDLE,
        "rnnDesc: type=cudnnRNNDescriptor_t; val=NULL_PTR;",
        "seqLength: type=int; val=2000000000;",
        *logs.tensor("xDesc", (1, 1, 1)),
    )
    assert "seqLength is more than 4194304" in messages(plan("-", stdin=log)["skipped"])


def test_distinct_functions():
    functions = summary("-", stdin="".join(logs.record(f"cudnnSet{n}") for n in range(5000)))[
        "functions"
    ]
    assert (len(functions), functions["(further unknown functions)"]) == (4097, 904)


def test_threads():
    result = summary(
        "-", stdin="".join(logs.record("cudnnGetVersion", thread=n) for n in range(33000))
    )
    assert result["threads"] == 32768
    assert "more threads than the limit" in messages(result["damage"])


def test_failures():
    result = summary(
        "-", stdin=(logs.scale() + logs.status("cudnnGetErrorString", "BAD_PARAM")) * 2500
    )
    assert (len(result["failures"]), result["failures_not_listed"]) == (1000, 1500)
    assert result["failures"][0]["call"] == 1


def labelled(rank, log):
    return [f"[rank{rank}]:{line}" for line in log.splitlines(keepends=True)]


def line_by_line(ranks):
    return "".join("".join(turn) for turn in zip(*ranks, strict=True))


def test_records_open_at_once():
    def console(count):
        return line_by_line(labelled(n, logs.scale(process=n)) for n in range(count))

    result = summary("-", stdin=console(4096))
    assert (result["functions"], result["damage"]) == ({"cudnnScaleTensor": 4096}, [])
    for count in (4097, 20000):
        done = run("summary", "-", stdin=console(count))
        assert (done.returncode, done.stdout) == (2, "")
        assert "too many ranks write to it at once: the limit is 4,096" in done.stderr


def test_headers_that_nothing_follows_are_no_ranks():
    header = logs.scale().splitlines()[0]
    log = "".join(f"[job{n}] {header}\n" for n in range(5000))
    assert summary("-", stdin=log)["functions"] == {"cudnnScaleTensor": 5000}


def test_finished_records_overtake_a_long_one_that_is_still_being_written():
    fields = ["a: type=int; val=1;"] * 1000
    lines = labelled(0, logs.record("cudnnSetLong", *fields) + logs.record("cudnnSetNext"))
    others = "".join(labelled(1, logs.record("cudnnGetVersion", process=2))) * 10
    calls = dump("-", stdin="".join(line + others for line in lines))
    assert len(calls) == 2 + 10 * len(lines)
    assert [
        (call["function"], len(call["arguments"]), call["cut"])
        for call in calls
        if call["process"] == 1
    ] == [("cudnnSetLong", 1000, False), ("cudnnSetNext", 0, False)]


def test_a_record_whose_rank_has_gone_quiet_is_cut_and_keeps_its_place():
    others = "".join(labelled(1, logs.record("cudnnGetVersion", process=2))) * 9000
    first = dump("-", stdin="".join(labelled(0, logs.scale())[:4]) + others)[0]
    assert (first["function"], first["cut"]) == ("cudnnScaleTensor", True)


MANY_CALLS = 25000


def many_calls():
    return "".join(logs.scale(address=0x1000 * (n + 1)) for n in range(MANY_CALLS))


@pytest.mark.parametrize("flags", [[], ["--json"], ["--raw"]])
def test_more_last_calls_than_fit_in_memory(flags):
    log = many_calls()
    last = run("dump", *flags, "--last", 15000, "-", stdin=log).stdout
    assert last == run("dump", *flags, "--calls", f"{MANY_CALLS - 14999}-", "-", stdin=log).stdout
    assert last.count("cudnnScaleTensor") == 15000


@pytest.mark.parametrize("flags", [[], ["--raw"]])
def test_only_many_last_calls_need_a_temporary_folder(flags, tmp_path):
    options = {"stdin": many_calls(), "env": {"TMPDIR": str(tmp_path / "missing")}}
    assert run("dump", *flags, "--last", 100, "-", **options).returncode == 0
    done = run("dump", *flags, "--last", 15000, "-", **options)
    assert (done.returncode, done.stdout) == (2, "")
    assert str(tmp_path / "missing") in done.stderr
