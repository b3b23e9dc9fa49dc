"""Jobs of several processes."""

import re

import pytest
from shapes import attention, convolution

import logs
from support import DATA, SAMPLES, run, summary


def test_the_first_failure_is_the_earliest_in_time():
    failures = summary(DATA / "jobs/order")["failures"]
    assert [failure["process"] for failure in failures] == [900, 100]


def test_the_rank_that_failed_first_leads_however_many_follow(tmp_path):
    first = (SAMPLES / "wrong_shape.log").read_text()
    later = first.replace("Time: 20", "Time: 21")
    for rank in range(1200):
        (tmp_path / f"rank{rank}.log").write_text(first if rank == 1199 else later)
    result = summary(tmp_path)
    assert result["failures"][0]["file"].endswith("rank1199.log")
    cause = result["findings"][0]
    assert (cause["rule"], cause["file"]) == ("shape-mismatch", result["failures"][0]["file"])
    assert "rank1199.log" in run("summary", tmp_path).stdout.splitlines()[0]


def test_a_message_without_a_time_comes_after_the_logged_failures(tmp_path):
    (tmp_path / "a.txt").write_text((DATA / "pytorch_error_message.txt").read_text())
    refused = logs.record("cudnnSetTensor4dDescriptor") + logs.status(
        "cudnnGetErrorString", "BAD_PARAM"
    )
    (tmp_path / "b.log").write_text(refused)
    assert summary(tmp_path)["failures"][0]["file"].endswith("b.log")


FORWARD = convolution(8)
BACKWARD = (SAMPLES / "half_bwd_filter_algo1-v7605.log").read_text()


def rank_log(process, calls, start=0.0, pace=1.0, gpu=0):
    """`calls` is a list of texts, or a number of forward calls. They are `pace` seconds apart."""
    text = ""
    for index, call in enumerate([FORWARD] * calls if isinstance(calls, int) else calls):
        minutes, seconds = divmod(start + index * pace, 60)
        call = re.sub(r"Time: \S+", f"Time: 2026-01-02T03:{minutes:02.0f}:{seconds:09.6f}", call)
        call = re.sub(r"Process=\d+; Thread=\d+", f"Process={process}; Thread={process}", call)
        text += call.replace("GPU=0", f"GPU={gpu}")
    return text


def job(folder, texts, name="cudnn-{}.log"):
    for number, text in enumerate(texts):
        path = folder / name.format(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return folder


def stopped(result):
    found = [entry["process"] for entry in result["findings"] if entry["rule"] == "rank-stopped"]
    marked = [entry["process"] for entry in result["ranks"] if entry["stopped_early"]]
    assert bool(found) == bool(marked) and set(found) <= set(marked)
    return marked


@pytest.mark.parametrize(
    ("prefix", "label"),
    [
        ("[rank{}]: ", "[rank2]:"),
        ("[default{}]:", "[default2]:"),
        ("[1,{}]<stdout>:", "[1,2]<stdout>:"),
        ("{}: ", "2:"),
        ("2026-01-02 03:04:05.678 node7 \x1b[32mrank {}\x1b[0m | ", "node7 rank 2 |"),
    ],
)
def test_the_table_of_ranks_on_one_console(prefix, label):
    console = "".join(
        prefix.format(rank) + line
        for rank in (2, 0, 1)
        for line in rank_log(100 + rank, 4, gpu=rank).splitlines(keepends=True)
    )
    ranks = summary("-", stdin=console)["ranks"]
    keys = ("process", "rank", "gpu", "computing_calls", "last_time")
    assert [[entry[key] for key in keys] for entry in ranks] == [
        [100 + n, n, n, 4, "2026-01-02T03:00:03.000000"] for n in range(3)
    ]
    assert (ranks[2]["label"], ranks[2]["last_call"]["call"]) == (label, 10)
    row = rf"{re.escape(label)} +102 +2 H100 80GB HBM3 +4 +4 +03:00:03.000000 +cudnnBackendExecute"
    assert re.search(row, run("summary", "-", stdin=console).stdout)
    assert "<h2>Ranks</h2>" in run("export", "--to", "html", "-", stdin=console).stdout


@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        ("rank{}/cudnn.log", [0, 1]),
        ("run/attempt_0/{}/stdout.log", [0, 1]),
        ("cudnn-{}.log", [None, None]),
        ("frank{}.log", [None, None]),
    ],
)
def test_the_number_is_read_from_the_path(tmp_path, name, numbers):
    folder = job(tmp_path, [rank_log(7, 2), rank_log(8, 2)], name)
    assert [entry["rank"] for entry in summary(folder)["ranks"]] == numbers


def test_one_process_has_no_table():
    assert "RANKS" not in run("summary", SAMPLES / "wrong_shape.log").stdout


@pytest.mark.parametrize(
    ("calls", "pace", "early"),
    [
        ([20, 20, 8, 20], 1, [2]),
        ([20, 8], 0.001, [1]),
        ([20, 20, 19, 20], 0.001, [2]),  # The others wait at one call.
        ([40, 41, 30, 39], 1, [2]),
        ([8, 8, 20, 20], 1, [0, 1]),
        ([20, 20, 20], 1, []),
        ([40, 41, 39, 42], 0.01, []),  # The job was killed.
        ([60, 20, 20, 20], 1, []),  # Rank 0 did more.
    ],
)
def test_a_rank_that_stopped_early(tmp_path, calls, pace, early):
    texts = [rank_log(n, count, pace=pace) for n, count in enumerate(calls)]
    assert stopped(summary(job(tmp_path, texts))) == early


def test_a_rank_that_never_computed_has_stopped_but_a_helper_process_has_not(tmp_path):
    texts = [rank_log(0, 9), rank_log(1, 9), rank_log(2, [logs.record("cudnnGetVersion")])]
    assert stopped(summary(job(tmp_path / "a", texts, "rank{}.log"))) == [2]
    assert stopped(summary(job(tmp_path / "b", texts))) == []


@pytest.mark.parametrize(
    "texts",
    [
        [rank_log(0, 40), rank_log(1, 10, pace=4.4)],
        [rank_log(0, 10), rank_log(1, 40, start=100)],
        [rank_log(0, 40), rank_log(1, [attention(64)] * 10)],
        [
            rank_log(0, [FORWARD, BACKWARD] * 5 + [FORWARD] * 30),
            rank_log(1, [FORWARD, BACKWARD] * 5),
        ],
    ],
    ids=["a slower rank", "a later run", "another program", "rank 0 evaluates"],
)
def test_less_work_is_not_always_an_early_stop(tmp_path, texts):
    assert stopped(summary(job(tmp_path, texts))) == []


def test_the_stopped_rank_among_2000_on_one_console():
    steps = [rank_log(n, 1 if n == 1500 else 2).splitlines(keepends=True) for n in range(2000)]
    console = "".join(
        f"[rank{n}]:{lines[at]}"
        for at in range(len(steps[0]))
        for n, lines in enumerate(steps)
        if at < len(lines)
    )
    result = summary("-", stdin=console)
    assert (len(result["ranks"]), result["damage"], stopped(result)) == (2000, [], [1500])
    text = run("summary", "-", stdin=console).stdout
    assert re.search(r"\[rank1500\]: .* stopped early\n +and 1,991 more \(--all\)", text)


@pytest.mark.parametrize(
    "error",
    [
        "RuntimeError: cuDNN error: CUDNN_STATUS_EXECUTION_FAILED",
        "RuntimeError: cuDNN error: CUDNN_STATUS_INTERNAL_ERROR",
        "RuntimeError: CUDA error: an illegal memory access was encountered",
    ],
)
def test_errors_on_the_consoles_of_ranks_are_in_order_of_time(tmp_path, error):
    later = "RuntimeError: cuDNN error: CUDNN_STATUS_EXECUTION_FAILED"
    texts = [
        rank_log(n, [logs.scale()] * (2 if n == 9 else 5)) + (error if n == 9 else later) + "\n"
        for n in range(17)
    ]
    first = summary(job(tmp_path, texts))["failures"][0]
    assert (first["process"], first["call"], first["evidence"][0]["message"]) == (9, 2, error)
