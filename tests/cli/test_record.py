"""record as a wrapper round any program, and how recordings are read."""

import json
import os
import pty
import shutil
import signal
import subprocess
import sys

import pytest

from support import BUILD, DATA, report, run, summary

RECORDING = DATA / "recording-format1"


def command(folder, *words):
    return [BUILD / "cudnnlog", "record", "-o", folder / "logs", *words]


def test_input_output_and_status_pass_through(tmp_path):
    script = 'cat; echo "$1" >&2; exit 42'
    done = subprocess.run(
        command(tmp_path, "sh", "-c", script, "sh", "--keep"), input=b"\x00in", capture_output=True
    )
    assert (done.returncode, done.stdout) == (42, b"\x00in")
    assert done.stderr.startswith(b"--keep\ncudnnlog: sh ended with exit status 42\n")
    assert "no process of it has reached cuDNN" in run("summary", tmp_path / "logs").stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1, signal.SIGHUP])
def test_signals_reach_the_program_and_end_the_recorder_as_they_end_it(tmp_path, number):
    program = (
        "import signal, sys; signal.signal(1, signal.SIG_DFL); print(flush=True); sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command(tmp_path, sys.executable, "-c", program), **pipes) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait() == -number
    assert json.loads((tmp_path / "logs/recording.json").read_text())["signal"] == number


@pytest.mark.parametrize("leaves_group", [False, True])
def test_ctrl_c_on_a_terminal_reaches_the_program_once(tmp_path, leaves_group):
    program = f"""if True:
        import os, signal
        {leaves_group} and os.setpgrp()
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
        print("ready", flush=True)
        print("from", signal.sigwaitinfo([signal.SIGINT]).si_pid, flush=True)
        exit(10 + signal.sigwait([signal.SIGINT, signal.SIGTERM]))"""
    terminal, inside = pty.openpty()
    words = ["setsid", "-c", *command(tmp_path, sys.executable, "-c", program)]
    with subprocess.Popen(words, stdin=inside, stdout=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        os.write(terminal, b"\x03")
        assert process.stdout.readline() == f"from {process.pid if leaves_group else 0}\n"
        process.terminate()
    assert process.returncode == 10 + signal.SIGTERM
    os.close(terminal)
    os.close(inside)


def test_the_program_inherits_no_blocked_signal_and_no_file(tmp_path):
    script = ["sh", "-c", "grep -E '^Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd"]
    assert subprocess.check_output(command(tmp_path, *script)) == subprocess.check_output(script)


@pytest.mark.parametrize(
    ("words", "status"),
    [
        (["no-such-program"], 127),
        (["/dev/null"], 126),
        ([], 125),
        (["--keep", "lots", "true"], 125),
        (["-o", "/dev/null/logs", "true"], 125),
    ],
)
def test_its_own_failures_exit_as_those_of_env_and_leave_nothing(tmp_path, words, status):
    done = subprocess.run(command(tmp_path, *words), capture_output=True, text=True)
    assert (done.returncode, list(tmp_path.iterdir())) == (status, [])
    assert done.stderr.startswith("cudnnlog: ")


def test_two_runs_are_never_mixed(tmp_path):
    statuses = [
        subprocess.run(command(tmp_path, "true"), capture_output=True).returncode for _ in "12"
    ]
    assert statuses == [0, 125]


def test_a_recording_of_format_1_opens_whole():
    result = summary(RECORDING)
    (recording,) = result["recordings"]
    assert (recording["exit_status"], recording["driver"]) == (0, "580.178.04")
    assert recording["devices"] == result["devices"] != []
    assert recording["bytes_left_out"] > 0 and result["functions"]["cudnnBackendExecute"] > 0
    assert summary(*RECORDING.iterdir())["recordings"] == result["recordings"]


@pytest.fixture
def edited(tmp_path):
    def edit(old, new):
        shutil.copytree(RECORDING, tmp_path / "copy")
        notes = tmp_path / "copy/recording.json"
        notes.write_text(notes.read_text().replace(old, new, 1))
        return tmp_path / "copy"

    return edit


@pytest.mark.parametrize(
    ("old", "new", "said"), [("\t1,", "3,", "newer cudnnlog"), ("{", "[", "not what")]
)
def test_notes_that_cannot_be_read_are_damage_and_the_logs_still_open(edited, old, new, said):
    result = summary(edited(old, new))
    assert result["recordings"] == [] and said in result["damage"][0]["message"]
    assert result["functions"] == summary(RECORDING)["functions"]


def test_diff_shows_another_driver(edited):
    differences = report("diff", RECORDING, edited("580.178.04", "575.1"))["environment"]
    assert differences == [{"field": "driver_version", "values": ["580.178.04", "575.1"]}]


def test_parts_of_cudnn_from_two_folders_are_a_finding(edited):
    rules = [
        [finding["rule"] for finding in summary(log)["findings"]]
        for log in (RECORDING, edited("/libcudnn_graph", "/other/libcudnn_graph"))
    ]
    assert ["mixed-versions" in found for found in rules] == [False, True]
