"""Help, the man page, completion and suggestions."""

import os
import pty
import re
import select
import subprocess

import pytest

from support import SAMPLES, run

COMMANDS = ["summary", "dump", "diff", "replay", "reduce", "export", "record"]


def options_of(command):
    return re.findall(r"^  (?:-\w, )?(--[\w-]+)", run(command, "--help").stdout, flags=re.M)


def test_man_page_is_clean_and_has_every_option():
    done = subprocess.run(
        ["groff", "-man", "-ww", "-Tascii", "-P-cbou"],
        input=run("--manual").stdout,
        capture_output=True,
        text=True,
    )
    assert done.stderr == ""
    sections = dict(re.findall(r"^   (\w+)\n(.*?)(?=^ {0,3}\w)", done.stdout, flags=re.M | re.S))
    for command in COMMANDS:
        assert f"\nExamples:\n  cudnnlog {command} " in run("help", command).stdout
        assert [name for name in options_of(command) if name not in sections[command]] == []


def complete_in_bash(*words):
    script = run("--completion", "bash").stdout
    script += 'COMP_WORDS=("$0" "$@"); COMP_CWORD=$#; _cudnnlog; echo "${COMPREPLY[@]}"'
    return subprocess.check_output(["bash", "-c", script, "cudnnlog", *words], text=True).split()


def test_bash_completes_commands_options_and_values():
    assert complete_in_bash("re") == ["replay", "reduce", "record"]
    assert complete_in_bash("export", "--to", "c") == ["c", "csv"]
    assert complete_in_bash("summary", "") == complete_in_bash("record", "--", "ls", "--k") == []
    for command in COMMANDS:
        assert complete_in_bash(command, "--") == options_of(command)


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("summ", "summary"),
        ("replay --dry", "--dry-run"),
        ("export --to ht", "html"),
        ("record --k", "--keep"),
        ("dump sam", "samples/"),
    ],
)
def test_zsh_completes_them_too(tmp_path, typed, completed):
    (tmp_path / "_cudnnlog").write_text(run("--completion", "zsh").stdout)
    (tmp_path / ".zshrc").write_text(
        f"fpath=({tmp_path} $fpath); autoload compinit; compinit -u; PS1=ready\n"
        'cudnnlog() { echo "got $argv[-1]."; exit }\n'
    )
    terminal, inside = pty.openpty()
    settings = dict.fromkeys(("stdin", "stdout", "stderr"), inside)
    environment = {"ZDOTDIR": str(tmp_path), "PATH": os.environ["PATH"], "TERM": "dumb"}
    with subprocess.Popen(
        ["setsid", "-c", "zsh", "-di"], env=environment, cwd=SAMPLES.parent, **settings
    ):
        said = ""
        for awaited, keys in (("ready", f"cudnnlog {typed}\t\n"), ("got .*\\.", "")):
            while not re.search(awaited, said) and select.select([terminal], [], [], 60)[0]:
                said += os.read(terminal, 4096).decode()
            os.write(terminal, keys.encode())
        os.close(terminal)
    os.close(inside)
    assert f"got {completed.rstrip('/')}" in said


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["sumary"], "did you mean summary?"),
        (["rpelay"], "did you mean replay?"),
        (["--verison"], "did you mean --version?"),
        ([SAMPLES / "wrong_shape.log"], "did you mean cudnnlog summary "),
        (["replay", "--dryrun", "x"], "did you mean --dry-run?"),
        (["replay", "--dry", "x"], "did you mean --dry-run?"),
        (["dump", "-json", "x"], "did you mean --json?"),
        (["dump", "--mathc=a", "x"], "did you mean --match?"),
        (["summary", "--check", "x"], "it is for replay, reduce"),
    ],
)
def test_a_mistyped_word_gets_a_suggestion(words, said):
    done = run(*words)
    assert (done.returncode, said in done.stderr) == (2, True), done.stderr


def test_a_word_like_no_other_gets_none():
    assert "did you mean" not in run("frobnicate").stderr + run("dump", "--frobnicate").stderr


def test_version_names_cudnn_and_driver_and_leaves_a_log_alone(tmp_path):
    (tmp_path / "log").write_text("precious")
    done = run(
        "--version", env={"CUDNN_LOGLEVEL_DBG": "3", "CUDNN_LOGDEST_DBG": str(tmp_path / "log")}
    )
    assert re.match(r"cudnnlog \d+\.\d+\.\d+\nreplay: .*\ncuDNN: .*\ndriver: ", done.stdout)
    assert (tmp_path / "log").read_text() == "precious"


def test_a_driver_that_is_too_old_is_named(tmp_path):
    if "built with CUDA" not in run("--version").stdout:
        pytest.skip("this build has no GPU replay")
    driver = """int cuDriverGetVersion(int *version) { *version = 11040; return 0; }
                int cuInit(unsigned flags) { return 100; }"""
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "libcuda.so.1"],
        input=driver.encode(),
        check=True,
    )
    old = {"LD_LIBRARY_PATH": str(tmp_path)}
    done = run("replay", SAMPLES / "wrong_shape.log", env=old)
    assert (done.returncode, "driver is too old: it runs CUDA up to 11.4" in done.stderr) == (
        3,
        True,
    ), done.stderr
    assert "up to 11.4, which is too old" in run("--version", env=old).stdout
