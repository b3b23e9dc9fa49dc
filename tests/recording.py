"""Runs record round a program."""

import re
import subprocess
import sys

from support import BUILD, ROOT, run

CUDNN = "libcudnn.so.9"


def talker(*steps, library=CUDNN):
    return [sys.executable, ROOT / "tests/programs/talker.py", library, *map(str, steps)]


def start(folder, command, *options, **settings):
    words = [BUILD / "cudnnlog", "record", "-o", folder, *options, "--", *command]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(words, text=True, **pipes, **settings)


def record(folder, command, *options, **settings):
    with start(folder, command, *options, **settings) as process:
        _, complaints = process.communicate()
    assert "Sanitizer" not in complaints and "runtime error" not in complaints, complaints
    return process.returncode, complaints


def numbers(log):
    return [int(n) for n in re.findall(r"dimA=\[(\d+),1", run("dump", log).stdout)]
