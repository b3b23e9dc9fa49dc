"""What --check and --stress plan for real logs. Planning needs no GPU."""

import json
import subprocess

import pytest

from support import BUILD, CORPUS, DATA, INPUTS, SAMPLES, corpus_logs, run


def plans(log):
    listed = subprocess.check_output([BUILD / "tests/check_plans", log], text=True)
    return [json.loads(line) for line in listed.splitlines()]


@pytest.mark.parametrize(
    ("log", "kind", "stored"),
    [
        (DATA / "attention_backward.log.zst", "attention_backward", ["stats", "O"]),
        (CORPUS / "graphs/sdpa_fp8_bprop.log.zst", "attention_backward", ["stats", "O"]),
        (CORPUS / "h100/operations-919.log.zst", "pooling_backward", ["yData"]),
        (CORPUS / "h100/operations-919.log.zst", "pooling_forward", []),
    ],
)
def test_backward_call_gets_the_results_of_its_forward_call(log, kind, stored):
    (plan,) = [plan for plan in plans(log) if plan["kind"] == kind]
    assert (plan["forward"], plan["no_forward"]) == (stored, None)


def test_backward_max_pooling_in_a_graph_gets_the_maxima_of_its_x(g):
    x, dx, y, dy = (g.tensor([2, 3, *image]) for image in 2 * [(7, 8)] + 2 * [(4, 3)])
    g.pooling("BWD", "MAXPOOL", X=x, Y=y, dX=dx, dY=dy)
    g.write()
    (plan,) = plans(g.folder / "graph.log")
    assert (len(plan["forward"]), plan["no_forward"], plan["no_reference"]) == (1, None, None)


def test_nearly_every_operation_of_the_healthy_logs_has_a_reference():
    logs = [CORPUS / name for name in corpus_logs("h100", "h200", "graphs")]
    every = [plan for log in [*logs, *(INPUTS / "models").iterdir()] for plan in plans(log)]
    assert sum(bool(plan["compared"]) for plan in every) >= 0.99 * len(every) > 1000
    assert all(plan["compared"] or plan["no_reference"] for plan in every)
    assert [plan for plan in every if plan["no_forward"]] == []


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--fill", "low"], "low-scores high-scores"),
        (["--stress", "--fill", "low-scores"], "use --check with --fill"),
        (["--stress", "--dry-run"], "need a real replay"),
    ],
)
def test_options_that_do_not_fit_are_refused(options, complaint):
    done = run("replay", *options, SAMPLES / "wrong_shape.log")
    assert done.returncode == 2 and complaint in done.stderr
