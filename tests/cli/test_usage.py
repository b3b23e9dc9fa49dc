"""Options, inputs and exit codes."""

import gzip
import subprocess

import pytest

import logs
from support import BUILD, SAMPLES, dump, run, summary

SAMPLE = SAMPLES / "wrong_shape.log"


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["frobnicate"], 'no command "frobnicate"'),
        (["summary"], "needs a log"),
        (["summary", "--strict", SAMPLE], "summary has no option --strict"),
        (["summary", "--js", SAMPLE], "no option --js"),
        (["dump", "--calls", "9-3", SAMPLE], '"9-3" is no call number or range'),
        (["dump", "--last", "0", SAMPLE], "from 1 up"),
        (["dump", "--match", "(", SAMPLE], "missing closing parenthesis"),
        (["dump", SAMPLE, "--thread"], "--thread needs a value"),
        (["replay", "--timeout", "nan", SAMPLE], "not a number of seconds"),
        (["replay", "--dry-run", "--verify-log", SAMPLE], "need a real replay"),
        (["replay", "--dry-run", "--check", SAMPLE], "need a real replay"),
        (["replay", "--free-memory", "3X", SAMPLE], "neither a size"),
        (["replay", "--free-memory", "-1", SAMPLE], "neither a size"),
        (["replay", "--free-memory-from", "3", SAMPLE], "needs --free-memory"),
        (["replay", "--free-memory=1.5GiB", "--free-memory-from=9999", SAMPLE], "no call from"),
        (["replay", "--fill", "twos", SAMPLE], "not normal, uniform"),
        (["replay", "--scale", "nan", SAMPLE], "not a finite number"),
        (["replay", "--repeat", "0", SAMPLE], "from 1 up"),
        (["replay", "--cudnn=a", "--cudnn=b", "--relog=x", SAMPLE], "for one replay"),
        (["summary", "no-such.log"], "cannot open no-such.log"),
    ],
)
def test_wrong_usage(words, complaint):
    done = run(*words)
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr


@pytest.mark.parametrize("command", ["summary", "dump", "replay"])
def test_help(command):
    assert command in run("--help").stdout
    assert "--calls RANGES" in run(command, "--help").stdout


def test_output_that_cannot_be_written():
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [BUILD / "cudnnlog", "dump", SAMPLE], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert done.returncode == 2
    assert "cannot write the output" in done.stderr


def zstandard(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstandard])
def test_archives_and_joined_archives_through_a_pipe(pack):
    text = SAMPLE.read_bytes()
    assert dump("-", stdin=pack(text[:5000]) + pack(text[5000:])) == dump("-", stdin=text)


def test_a_folder_is_one_job(tmp_path):
    for process in (7, 8):
        (tmp_path / f"cudnn-{process}.log").write_text(logs.scale(process=process))
    result = summary(tmp_path)
    assert (result["processes"], result["functions"]) == (2, {"cudnnScaleTensor": 2})
    assert [(call["call"], call["process"]) for call in dump(tmp_path)] == [(1, 7), (1, 8)]


@pytest.mark.parametrize(
    ("words", "numbers"),
    [
        (["--calls", "2-3,5"], [2, 3, 5]),
        (["--calls", "4-"], [4, 5]),
        (["--last", "2"], [3, 5]),
        (["--match", r"dimA=\[9,"], [3]),
        (["--process", "2"], [5]),
        (["--thread", "6"], [2, 3]),
        (["--thread", "6", "--last", "1"], [3]),
    ],
)
def test_selection(words, numbers):
    log = (
        logs.scale()
        + logs.scale(thread=6)
        + logs.scale((9, 1, 1, 1), thread=6)
        + logs.record("cudnnCreateTensorDescriptor")
        + logs.scale(process=2)
    )
    assert [call["call"] for call in dump(*words, "-", stdin=log)] == numbers


def test_failures_are_judged_before_selecting():
    assert summary("--calls", "1", SAMPLE)["failures"][0]["call"] == 16


def test_no_gpu_points_to_the_dry_run():
    done = run("replay", SAMPLE, env={"CUDA_VISIBLE_DEVICES": ""})
    assert (done.returncode, done.stdout) == (3, "")
    assert "--dry-run" in done.stderr


def test_the_log_is_never_written_over(tmp_path):
    log = tmp_path / "cudnn.log"
    log.write_text(logs.scale())
    assert run("replay", "--relog", log, log).returncode == 2
    assert log.read_text() == logs.scale()
