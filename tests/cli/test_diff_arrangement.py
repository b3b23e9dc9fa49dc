"""Two logs can have the same choices and conditions in all, and still run differently."""

import re

import pytest
from shapes import convolution, with_engine, with_status

import logs
from support import report, run

STEP = convolution(30)
BETWEEN = convolution(8)


@pytest.fixture
def paths(tmp_path):
    def write(*texts):
        for number, text in enumerate(texts):
            (tmp_path / f"{number}.log").write_text(text)
        return sorted(tmp_path.iterdir())

    return write


def aligned(x, w, engine=58):
    values = iter((x, w, 32))
    step = re.sub(r"(alignmentInBytes: \S+ val=)32", lambda m: f"{m[1]}{next(values)}", STEP)
    return with_engine(step, engine) + BETWEEN


def engines(digits, between=BETWEEN):
    return "".join(with_engine(STEP, digit) + between for digit in digits)


def test_conditions_in_other_combinations(paths):
    files = paths(aligned(16, 4) + aligned(4, 16), aligned(16, 16) + aligned(4, 4))
    (change,) = report("diff", *files)["changed"]
    assert change["differences"] == ["alignment", "pairing"]
    assert [(field["field"], field["values"]) for field in change["fields"]] == [
        ("declared alignment of w", ["4", "16"])
    ]
    assert "B never combines choice and conditions as call 1 of A" in run("diff", *files).stdout


def test_conditions_that_go_with_other_engines(paths):
    files = paths(aligned(16, 16, 1) + aligned(4, 4, 2), aligned(16, 16, 2) + aligned(4, 4, 1))
    (change,) = report("diff", *files)["changed"]
    assert change["differences"] == ["engine", "pairing"]
    assert [entry["engine"] for entry in change["arrangement"]["logs"]] == [1, 2]


def test_conditions_at_other_calls(paths):
    files = paths(aligned(16, 16) + aligned(4, 4), aligned(4, 4) + aligned(16, 16))
    (change,) = report("diff", *files)["changed"]
    assert change["differences"] == ["alignment", "order"]


def test_tf32_switched_off_for_another_operation(paths):
    def off(step):
        return re.sub(r"(i! Process=.*)\.\n", r"\1; NVIDIA_TF32_OVERRIDE=0.\n", step)

    changed = report("diff", *paths(off(STEP) + BETWEEN, STEP + off(BETWEEN)))["changed"]
    assert [change["fields"][0]["values"] for change in changed] == [["0", None], [None, "0"]]


@pytest.mark.parametrize(("other", "repetition"), [("0101", 2), ("0001", 3), ("00110", 5)])
def test_choices_in_another_pattern(paths, other, repetition):
    files = paths(engines("00111"), engines(other))
    result = report("diff", *files)
    (change,) = result["changed"]
    assert (result["exit"], change["differences"]) == (1, ["engine", "order"])
    assert change["arrangement"]["repetition"] == repetition
    text = run("diff", *files).stdout
    assert f"The order differs from repetition {repetition} " in text
    assert re.search(r"choice: engine \d.* in A; engine \d.* in B", text)


@pytest.mark.parametrize("other", ["0101", "0001"])
def test_choices_in_another_pattern_with_nothing_between_them(paths, other):
    assert report("diff", *paths(engines("0011", ""), engines(other, "")))["exit"] == 1


@pytest.mark.parametrize(("one", "other"), [("0101", "0101010"), ("001", "0011111")])
def test_more_steps_of_one_pattern_are_no_difference(paths, one, other):
    assert report("diff", *paths(engines(one), engines(other)))["equal"]


def test_the_order_counts_from_the_end_of_autotuning(paths):
    tuned = [engines(trials, "") + BETWEEN for trials in ("3450", "453660")]
    assert report("diff", *paths(*(start + engines("011") for start in tuned)))["equal"]
    files = paths(tuned[0] + engines("011"), tuned[1] + engines("001"))
    assert not report("diff", *files)["equal"]


def of_thread(process, thread, text):
    return text.replace("Process=645; Thread=645", f"Process={process}; Thread={thread}")


def test_each_rank_has_its_own_order(paths):
    def job(*patterns):
        return "".join(of_thread(n, n, engines(digits)) for n, digits in enumerate(patterns))

    assert report("diff", *paths(job("0011", "0101", "01"), job("0101", "01", "0011")))["equal"]
    assert not report("diff", *paths(job("0011", "0011", "0"), job("0011", "0101", "0")))["equal"]


def test_the_order_in_a_thread_pool_does_not_count(paths):
    def pool(digits):
        return "".join(of_thread(1, n, engines(digits)) for n in range(3))

    assert report("diff", *paths(pool("0011"), pool("0101")))["equal"]


@pytest.mark.parametrize(
    ("start", "limit"),
    [
        (
            lambda: "".join(logs.record("cudnnGetVersion", thread=n) for n in range(32768)),
            "threads",
        ),
        (lambda: (with_status(STEP, "EXECUTION_FAILED") + BETWEEN) * 1001, "failures"),
    ],
)
def test_a_comparison_that_was_cut_short_is_not_equal(paths, start, limit):
    files = paths(start() + STEP, start() + STEP)
    result = report("diff", *files)
    assert (result["equal"], result["cut_short"], result["exit"]) == (False, True, 4)
    text = run("diff", *files).stdout
    assert text.startswith("INCOMPLETE") and f"more {limit} than the limit" in text
