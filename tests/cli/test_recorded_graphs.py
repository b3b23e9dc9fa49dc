"""The workspace size and overriding shapes that `record --light` adds to a graph's execution."""

import re

import pytest

from exported import compile_program, export_program, needs_headers
from libraries import other_cudnn
from recorded import executed_with, overridable_matmul, size
from support import CORPUS, DATA, SAMPLES, dump, messages, plan, report, run, summary

CONVOLUTIONS = SAMPLES / "convolution_graph.log"
ATTENTION = DATA / "attention_backward.log.zst"


def test_the_workspace_is_shown_and_planned():
    log = executed_with(ATTENTION, *size("workspaceSize", 1 << 30))
    assert summary("-", stdin=log)["operations"][0]["workspace"] == 1 << 30
    assert plan(ATTENTION)["memory"]["without_graph_workspaces"]
    memory = plan("-", stdin=log)["memory"]
    assert memory["largest_call"] > 1 << 30 and not memory["without_graph_workspaces"]


@pytest.mark.parametrize("full", [CONVOLUTIONS, ATTENTION, CORPUS / "h100/searches-919.log.zst"])
def test_a_light_recording_has_no_diff_against_a_full_log(full, tmp_path):
    light = tmp_path / "light"
    light.write_text(executed_with(full, *size("workspaceSize", 4096)))
    assert report("diff", light, full)["equal"]
    counts = [[entry["count"] for entry in summary(log)["operations"]] for log in (light, full)]
    assert counts[0] == counts[1] != []


def test_two_recorded_workspaces_are_compared(tmp_path):
    for name in ("4096", "8192"):
        (tmp_path / name).write_text(executed_with(ATTENTION, *size("workspaceSize", name)))
    [change] = report("diff", tmp_path / "4096", tmp_path / "8192")["changed"]
    assert change["differences"] == ["workspace"]


@pytest.fixture
def rows(tmp_path):
    """Gives the log of a matmul that is declared with 64 rows, and run with that many."""
    return overridable_matmul(tmp_path / "declared", "isOverrideShapeEnabled")


def test_each_overriding_shape_is_an_operation(rows):
    operations = summary("-", stdin=rows(5) + rows(700) + rows(5) + rows())["operations"]
    assert [(entry["tensors"][0]["dims"], entry["count"]) for entry in operations] == [
        ([1, 5, 64], 2),
        ([1, 700, 64], 1),
        ([1, 64, 64], 1),
    ]
    [execution] = dump("--last", 1, "-", stdin=rows(5))
    assert execution["recorded"]["overrides"][0]["strides"] == [320, 64, 1]


def test_diff_sees_the_overriding_shapes(rows, tmp_path):
    (tmp_path / "a").write_text(rows(5))
    (tmp_path / "b").write_text(rows(6))
    result = report("diff", tmp_path / "a", tmp_path / "b")
    assert result["only_in"][0]["nearest"]["differences"] == ["dimensions"]
    assert "variant packs override" in run("diff", tmp_path / "a", tmp_path / "declared").stdout


def test_virtual_tensors_follow_the_overriding_shapes(rows, tmp_path):
    plain = run("dump", "--raw", "-", stdin=rows()).stdout
    shapes = re.findall(r'"dim":\[1,64,64\],"stride":\[4096,64,1\]', plain)
    assert len(shapes) >= 4
    for uid in (1000, 1002, 1003):
        plain = re.sub(
            rf'("name":"{uid}","dataType":"\w+","dim":)\[1,64,64\],"stride":\[4096,',
            r'\g<1>[1,5,64],"stride":[320,',
            plain,
        )
    (tmp_path / "a").write_text(rows(5))
    (tmp_path / "b").write_text(plain)
    result = report("diff", tmp_path / "a", tmp_path / "b")
    assert (result["shared_problems"], result["only_in"]) == (1, [])


def test_recorded_shapes_are_planned_and_not_assumed(rows, tmp_path):
    logs = [rows(), rows(100000)]
    assert "overrides" in messages(plan(tmp_path / "declared")["assumed"])
    declared, larger = [plan("-", stdin=log) for log in logs]
    assert "overrides" not in messages(declared["assumed"] + larger["assumed"])
    assert larger["memory"]["largest_call"] > 100000 * 64 * 6 > declared["memory"]["largest_call"]


@needs_headers
def test_the_program_declares_one_shape_and_overrides_it(rows, tmp_path):
    source = export_program(tmp_path, "-", stdin=rows(5))
    text = " ".join(source.read_text().split())
    assert "TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, int64_t, 1, 5, 64" not in text
    assert "VECTOR(CxxVector, VECTOR(int64_t, 1, 5, 64), VECTOR(int64_t, 1, 5, 64))" in text
    compile_program(source, f"-I{other_cudnn('_NEWEST')}/nvidia/cudnn/include")
