"""Building on a machine that lacks the CUDA toolkit, a library or micromamba."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from support import ROOT


def finish(*words, **settings):
    return subprocess.run(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **settings
    )


def without_toolkit():
    """An environment, and the option for CMake, that hide any installed toolkit."""
    folders = os.environ["PATH"].split(":")
    hidden = {"/usr/local/cuda/bin", *(name for name in folders if (Path(name) / "nvcc").exists())}
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("CUDA") and name not in ("CPATH", "LIBRARY_PATH", "LD_LIBRARY_PATH")
    }
    environment["PATH"] = ":".join(name for name in folders if name not in hidden)
    return environment, "CMAKE_IGNORE_PATH=" + ";".join(hidden)


def test_pip_builds_the_replay_with_no_toolkit(tmp_path):
    """pip builds a git URL from the last commit."""
    environment, hiding = without_toolkit()
    environment |= {"CUDAARCHS": "90", "CMAKE_BUILD_PARALLEL_LEVEL": str(os.cpu_count())}
    subprocess.run([sys.executable, "-m", "venv", tmp_path], check=True)
    setting = f"--config-settings=cmake.define.{hiding}"
    done = finish(
        tmp_path / "bin/pip", "install", "-v", setting, f"git+file://{ROOT}", env=environment
    )
    assert done.returncode == 0, done.stdout[-3000:]
    assert "nvidia/cu13/bin/nvcc" in done.stdout
    assert "CMake Warning" not in done.stdout and "scikit_build_core - WARNING" not in done.stdout
    program = tmp_path / "bin/cudnnlog"
    assert "replay: built with CUDA 13.0" in finish(program, "--version").stdout
    assert "==== NVIDIA cuda_runtime ====" in finish(program, "--notices").stdout


def configure(folder, *options, env=None):
    done = finish("cmake", "-S", ROOT, "-B", folder / "build", *options, env=env)
    return done.returncode, " ".join(done.stdout.split())


def test_a_build_without_replay_gives_the_true_reason(tmp_path):
    environment, hiding = without_toolkit()
    status, said = configure(tmp_path / "none", f"-D{hiding}", env=environment)
    assert status == 0 and "because no nvcc was found" in said

    old = tmp_path / "nvcc"
    old.write_text("#!/bin/sh\necho 'Cuda compilation tools, release 11.8, V11.8.89'\n")
    old.chmod(0o755)
    status, said = configure(tmp_path / "old", env=environment | {"CUDACXX": str(old)})
    assert status == 0 and "is of CUDA 11.8" in said

    old.write_text('#!/bin/sh\necho "release 12.2"\n[ "$1" = --version ]\n')
    status, said = configure(tmp_path / "host", env=environment | {"CUDACXX": str(old)})
    assert status == 0 and "nvcc 12.2 did not work with the C++ compiler" in said


def test_missing_libraries_are_named_for_apt_and_dnf(tmp_path):
    (tmp_path / "include").mkdir()
    for header in ["archive", "ffi", "jsmn", "xxhash", "zlib", "zstd"]:
        (tmp_path / f"include/{header}.h").touch()
    only_these = [f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"]
    status, said = configure(tmp_path, *only_these)
    assert status != 0
    assert "apt install libcjson-dev libpcre2-dev Fedora" in said
    assert "dnf install cjson-devel pcre2-devel" in said


def test_micromamba_is_downloaded_once_where_it_is_missing(tmp_path):
    release = tmp_path / f"micromamba-linux-{os.uname().machine.replace('x86_64', '64')}"
    release.write_text('#!/bin/sh\necho "ran $*"\n')
    (tmp_path / "bin").mkdir()
    for name in ["chmod", "curl", "dirname", "mkdir", "mv", "sed", "uname"]:
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    environment = {
        "PATH": str(tmp_path / "bin"),
        "HOME": str(tmp_path),
        "MICROMAMBA_RELEASES": tmp_path.as_uri(),
    }
    assert finish(ROOT / "scripts/micromamba", "first", env=environment).stdout.endswith(
        "ran first\n"
    )
    release.unlink()
    assert finish(ROOT / "scripts/micromamba", "again", env=environment).stdout == "ran again\n"
