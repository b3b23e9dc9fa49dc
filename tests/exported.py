"""Exports a log as a C program or a PyTorch script, and builds the program."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import run

CUDA = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
WARNINGS = ["-Wall", "-Wextra", "-Werror"]


def has_headers():
    probe = ["cc", "-E", f"-I{CUDA}/include", "-include", "cudnn.h", "-xc", os.devnull]
    return shutil.which("cc") and subprocess.run(probe, capture_output=True).returncode == 0


needs_headers = pytest.mark.skipif(not has_headers(), reason="there are no CUDA and cuDNN headers")


def export_program(folder, *words, **options):
    source = folder / "repro.c"
    done = run("export", "--to", "c", "-o", source, *words, **options)
    assert done.returncode == 0, done.stderr
    return source


def export_script(script, *words, **options):
    done = run("export", "--to", "pytorch", "-o", script, *words, **options)
    assert done.returncode == 0, done.stderr
    return script


def compile_program(source, *flags):
    command = ["cc", *WARNINGS, *flags, f"-I{CUDA}/include", "-c", source, "-o", os.devnull]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[:3000]


def build_program(source, *flags):
    """With the command on its first line."""
    command = source.read_text().splitlines()[0].removeprefix("// ")
    command = command.replace("/usr/local/cuda", str(CUDA)).split()
    subprocess.run(
        [
            command[0],
            *flags,
            *command[1:],
            *WARNINGS,
            f"-Wl,-rpath,{CUDA}/lib64,--enable-new-dtags",
        ],
        cwd=source.parent,
        check=True,
    )
    return source.with_suffix("")
