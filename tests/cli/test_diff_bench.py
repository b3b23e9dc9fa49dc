"""What `diff --bench` times and how it adds the times up. A tool makes the times up here."""

import json
import subprocess

import pytest

import pages
from logs import scale, traceback
from support import BUILD, CORPUS, SAMPLES, run

SMALL, LARGE, OTHER = (2, 4, 8, 8), (2, 4, 64, 64), (2, 5, 8, 8)


def timed(*words):
    words = [BUILD / "tests/made_up_times", "diff", "--bench", *words]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode in (0, 1) and not done.stderr, done.stderr
    return done.stdout


def bench(*logs):
    return json.loads(timed("--json", *logs))["bench"]


def resnets(*names):
    return [CORPUS / f"h200/resnet18_{name}.log.zst" for name in names]


def test_the_operations_that_account_for_the_difference_come_first():
    logs = resnets("deterministic", "fp32")
    result = bench(*logs)
    differences = [operation["difference"] for operation in result["operations"]]
    assert sum(differences) == pytest.approx(result["seconds"][1] - result["seconds"][0])
    assert differences == sorted(differences) and len(differences) == 42
    assert sum(operation["differs"] for operation in result["operations"]) == 29
    text = timed(*logs)
    assert "TIMED      A takes 2.98 times as long as B" in text and "and 21 more, with" in text
    assert timed("--all", *logs).count(" more in A for ") == 29

    page = pages.parse(timed("--html", *logs))
    assert page.paragraph("TIMED").startswith("A takes 2.98 times")
    bars = [(row["A"].bar(), row["B"].bar()) for row in page.table("time in A")]
    slow, fast = (side["seconds"] for side in result["operations"][0]["logs"])
    assert len(bars) == 42 and bars[0] == pytest.approx((100, 100 * fast / slow), abs=0.1)


@pytest.mark.parametrize("name", ["benchmark", "benchmark-legacy", "fp32"])
def test_trials_do_not_count_and_other_forms_are_paired(name):
    operations = bench(*resnets(name, "amp"))["operations"]
    assert len(operations) == 42 and all(None not in entry["logs"] for entry in operations)
    # Each of two steps has 20 convolutions and 20 batch norms, but only 19 data gradients.
    assert sum(entry["calls"] for entry in operations) == 2 * (20 * 3 - 1 + 20 * 2)


def test_times_are_not_those_of_the_senders_machines():
    logs = [CORPUS / f"{gpu}/resnet18_fp32.log.zst" for gpu in ("h100", "h200")]
    assert "Both logs take" in timed(*logs) and "not the machines" in timed(*logs)
    assert bench(*resnets("fp32", "deterministic"))["notes"] == []


def test_a_longer_log_is_not_slower(files):
    step = scale(SMALL) + scale(LARGE)
    result = bench(*files(step * 2, step * 10))
    assert result["seconds"][0] == result["seconds"][1] > 0 and not result["differs"]
    extra = bench(*files(step * 2, (step + scale(OTHER) * 3) * 10))["operations"][0]
    assert (extra["calls"], extra["logs"][0], extra["differs"]) == (6, None, True)


@pytest.mark.parametrize(
    "batch, spread, differs", [(102, 0, False), (110, 0, True), (110, 0.15, False), (200, 9, True)]
)
def test_noise_hides_only_small_differences(files, monkeypatch, batch, spread, differs):
    monkeypatch.setenv("MADE_UP_SPREAD", str(spread))
    text = timed(*files(scale((100, 4, 8, 8)), scale((batch, 4, 8, 8))))
    assert ("too close to tell" not in text, "more in B" in text) == (differs, differs)
    assert ("varied widely" in text) == (spread > 1)


def test_a_call_that_fails_is_left_out_on_both_sides(files):
    failed = scale(LARGE) + traceback("cudnnScaleTensor", "BAD_PARAM", "x")
    logs = files(scale(SMALL) + scale(LARGE), scale(SMALL) + failed)
    result = bench(*logs)
    assert result["seconds"] == [result["operations"][0]["logs"][0]["seconds"]] * 2
    assert "BAD_PARAM" in result["operations"][1]["not_timed"]
    assert "of only 1 of the 2 operations" in timed(*logs) and "NOT TIMED" in timed(*logs)


def test_processes_of_one_job(files):
    shapes = [SMALL, (4, 4, 8, 8), SMALL, OTHER]
    (log,) = files("".join(scale(dims, process=i + 1) for i, dims in enumerate(shapes)))
    result = bench(log)
    assert result["logs"] == ["process 1", "process 2"]
    assert result["seconds"][1] == pytest.approx(2 * result["seconds"][0])
    assert "Only the first two groups were timed." in result["notes"]


def test_past_the_limit_the_least_work_is_left_out(files):
    log = "".join(scale((1, 1, 1, size)) for size in range(1, 1004))
    result = bench(*files(log, log))
    assert (len(result["operations"]), result["operations_not_listed"]) == (1000, 3)
    assert min(entry["logs"][0]["call"] for entry in result["operations"]) == 4


@pytest.mark.parametrize(
    "words, code, message",
    [
        (["--bench", "-"], 2, "no log can be a pipe"),
        (["--cudnn", "a", SAMPLES / "wrong_shape.log"], 2, "need --bench"),
        (["--bench", "--cudnn", "a", "--cudnn", "b"], 2, "one --cudnn"),
        (["--bench", "--cudnn", "/absent", SAMPLES / "wrong_shape.log"], 3, "without --bench"),
    ],
)
def test_refusals(words, code, message):
    done = run("diff", *words, SAMPLES / "convolution_graph.log")
    assert (done.returncode, done.stdout) == (code, "") and message in done.stderr
