"""What reduce does before it needs a GPU, and the logs that it has stored."""

import pytest

import logs
from support import DATA, SAMPLES, plan, run, summary


@pytest.mark.parametrize("output", [None, "-", "/dev/null", "input.log", "link", "no/folder"])
def test_reduce_refuses_an_output_before_it_replays(tmp_path, monkeypatch, output):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "input.log").write_text(logs.scale())
    (tmp_path / "link").symlink_to("input.log")
    done = run("reduce", "input.log", *(["-o", output] if output else []))
    assert done.returncode == 2
    assert (tmp_path / "input.log").read_text() == logs.scale()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["input.log", "link"]


def test_reduce_without_a_gpu_points_to_dump_and_leaves_no_file(tmp_path):
    done = run(
        "reduce",
        SAMPLES / "wrong_shape.log",
        "-o",
        tmp_path / "small",
        env={"CUDA_VISIBLE_DEVICES": ""},
    )
    assert (done.returncode, list(tmp_path.iterdir())) == (3, [])
    assert "dump --raw" in done.stderr


def test_reduce_names_a_file_that_it_did_not_use(tmp_path):
    (tmp_path / "job").mkdir()
    (tmp_path / "job/cudnn.log").write_text(logs.scale())
    (tmp_path / "job/.hidden.log").write_text(logs.scale())
    done = run("reduce", tmp_path / "job", "-o", tmp_path / "small")
    assert ".hidden.log was not used" in done.stderr


def test_a_stored_reduced_log_opens_whole():
    result = summary(DATA / "reduced-workspace.log")
    assert (result["damage"], result["findings"][0]["rule"]) == ([], "workspace-too-small")
    assert plan(DATA / "reduced-workspace.log")["verdict"] == "planned"


def test_reduce_says_when_the_failure_cannot_be_replayed(tmp_path):
    done = run("reduce", DATA / "sticky_error-level2-console.log", "-o", tmp_path / "small")
    assert (done.returncode, list(tmp_path.iterdir())) == (1, [])
    assert "cannot be replayed" in done.stderr and "--free-memory" not in done.stderr
