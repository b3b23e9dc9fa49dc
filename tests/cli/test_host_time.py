"""Where the host's time went."""

import pytest

from logs import HANDLE, record, scale, status, tensor
from support import CORPUS, DATA, run, summary


def plan(start, seconds, thread=1):
    descriptor = "descriptor: type=CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR:"
    return record("cudnnBackendFinalize", descriptor, second=start, thread=thread) + status(
        "cudnnBackendFinalize", "SUCCESS", second=start + seconds, thread=thread
    )


def backward(second):
    return record("cudnnSoftmaxBackward", HANDLE, *tensor("srcDesc", (2, 4, 1, 1)), second=second)


def spent(log):
    return summary("-", stdin=log)["host_time"]


def test_threads_that_plan_at_once_count_once():
    time = spent(plan(1, 2) + plan(2, 2, thread=2) + plan(6, 1) + scale(second=9))
    assert (time["plans"], time["planning_seconds"], time["seconds"]) == (3, 4, 8)


def test_search_lasts_until_the_next_call():
    log = record("cudnnFindConvolutionForwardAlgorithm", HANDLE, second=1) + scale(second=3.5)
    assert spent(log)["autotuning_seconds"] == 2.5
    assert (
        "2.5 s autotuning, out of 2.5 s. Logging itself slows"
        in run("summary", "-", stdin=log).stdout
    )


def test_step_of_training_is_not_a_repeated_layer():
    def step(start):
        layers = [scale((2, 4 + i % 2, 8, 8), second=start + i / 8) for i in range(6)]
        return "".join(layers) + backward(start + 0.875)

    time = spent("".join(map(step, [0, 10, 12, 14, 21])))
    assert (time["training"], time["steps"], time["step_seconds"]) == (True, 3, 2)


def test_step_that_is_cut_short_is_not_measured():
    first = scale(second=1) + backward(2) + backward(3) + scale(second=4) + backward(5)
    assert spent(first)["step_seconds"] is None
    assert spent(first + backward(6))["step_seconds"] == 2


@pytest.mark.parametrize(
    ("shape", "seconds", "fires"),
    [
        (lambda n: (2, 4, n, 8), 0.75, True),
        (lambda n: (2, 4, n, 8), 0.25, False),
        (lambda n: (2, n, 8, 8), 0.75, False),
    ],
    ids=["new sizes", "quick plans", "new layers"],
)
def test_planning_time_fires_when_known_layers_are_planned_most_of_the_time(shape, seconds, fires):
    log = "".join(plan(n, seconds) + scale(shape(n), second=n + 0.875) for n in range(1, 9))
    assert (
        "planning-time" in [entry["rule"] for entry in summary("-", stdin=log)["findings"]]
    ) == fires


@pytest.mark.parametrize(
    "name", ["resnet18_benchmark", "resnet18_benchmark-legacy", "resnet18_amp", "jax_conv"]
)
def test_autotuning_of_the_corpus(name):
    time = summary(CORPUS / f"h200/{name}.log.zst")["host_time"]
    assert (time["autotuning_seconds"] > 0.1) == ("amp" not in name)
    assert time["planning_seconds"] + time["autotuning_seconds"] <= time["seconds"] + 1e-6


def test_time_for_a_plan_that_was_never_built_is_not_put_down_to_zero_plans():
    shown = run("summary", DATA / "frontend/refused-1.35-be.log.zst").stdout
    assert "ms trying to build a plan" in shown and "0 plans" not in shown
