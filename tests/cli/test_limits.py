"""Input past a limit is refused clearly, and the rest is read."""

import logs
from support import messages, plan, run, summary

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


def test_distinct_operations():
    log = "".join(logs.scale((n, 1, 1, 1)) for n in range(1, 20051))
    result = summary("-", stdin=log)
    assert (len(result["operations"]), result["calls_not_in_operations"]) == (20000, 50)
    assert result["functions"] == {"cudnnScaleTensor": 20050}
    assert "the operations of 50 computing calls" in run("summary", "-", stdin=log).stdout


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
