"""Each package that scripts/package built, installed outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import BUILD, SAMPLES, relative_search_paths


def call(*words, **settings):
    return subprocess.run(words, check=True, capture_output=True, text=True, **settings).stdout


def package(pattern):
    (found,) = (BUILD / "packages").glob(pattern)
    return found


def install_by_cmake(folder):
    call("cmake", "--install", BUILD, "--prefix", folder)
    return folder


def install_deb(folder):
    (folder / "var/lib/dpkg").mkdir(parents=True)
    forces = ["--force-depends", "--force-not-root", "--force-bad-path"]
    call("dpkg", f"--root={folder}", f"--log={os.devnull}", *forces, "-i", package("*.deb"))
    return folder / "usr"


def install_archive(folder):
    call("tar", "-xzf", package("*.tar.gz"), "-C", folder)
    return next(folder.iterdir()).rename(folder / "moved elsewhere")


def install_wheel(folder):
    call(sys.executable, "-m", "venv", folder)
    call(folder / "bin/pip", "install", "--no-index", package("*.whl"))
    return folder


BUNDLED = [install_archive, install_wheel]


@pytest.mark.parametrize("install", [install_by_cmake, install_deb, *BUNDLED])
def test_commands_work_with_no_cuda(tmp_path, install):
    prefix = install(tmp_path)
    samples = prefix / "share/doc/cudnnlog/samples"
    for words, status, said in [
        (["summary", "wrong_shape.log"], 0, "shape-mismatch"),
        (["diff", "wrong_shape.log", "convolution_graph.log"], 1, "ONLY IN"),
        (["replay", "--dry-run", "convolution_graph.log"], 0, "planned"),
    ]:
        done = subprocess.run(
            [prefix / "bin/cudnnlog", *words],
            cwd=samples,
            env={"LD_DEBUG": "libs"},
            capture_output=True,
            text=True,
        )
        assert (done.returncode, said in done.stdout) == (status, True)
        loaded = {Path(path).resolve() for path in re.findall(r"calling init: (.*)", done.stderr)}
        assert [path for path in loaded if re.match("lib(cu|nv|xml|icu)", path.name)] == []
        needed = "lib(cjson|pcre2|zstd|ffi|lzma|bz2|nettle)"
        own = [path for path in loaded if re.match(needed, path.name)]
        assert [path.is_relative_to(prefix) for path in own] == [install in BUNDLED] * 7
    for binary in [prefix / "bin/cudnnlog", *prefix.glob("libexec/cudnnlog/*")]:
        assert relative_search_paths(binary) == []
    for name in (
        "man/man1/cudnnlog.1",
        "bash-completion/completions/cudnnlog",
        "zsh/site-functions/_cudnnlog",
    ):
        assert "--dry" in (prefix / "share" / name).read_text().replace("\\", "")
    notices = set(os.listdir(prefix / "share/doc/cudnnlog/licences"))
    assert "libarchive-dev" in notices and ("nettle-dev" in notices) == (install in BUNDLED)
    assert sorted(path.name for path in samples.iterdir()) == sorted(os.listdir(SAMPLES))


def test_deb_names_the_libraries_that_it_needs():
    depends = call("dpkg-deb", "-f", package("*.deb"), "Depends")
    assert "libcjson1" in depends and "libpcre2" in depends and "liblzma" in depends
    assert not re.search("cud|xml|icu", depends)


def test_wheel_finds_the_cudnn_of_its_environment(tmp_path):
    old = os.environ.get("CUDNNLOG_CUDNN8") or pytest.skip("CUDNNLOG_CUDNN8 is not set")
    prefix = install_wheel(tmp_path)
    (packages,) = prefix.glob("lib/python*/site-packages")
    (packages / "nvidia").mkdir()
    (packages / "nvidia/cudnn").symlink_to(old)
    assert re.search(
        rf"cuDNN: +8\..*, {packages}/nvidia/", call(prefix / "bin/cudnnlog", "--version", env={})
    )


@pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no CUDA toolkit")
def test_kernels_are_built_for_every_architecture(tmp_path):
    program = (install_wheel(tmp_path) / "bin/cudnnlog").read_bytes()
    built = {name.decode() for name in re.findall(rb"-arch (sm_\d+)", program)}
    assert built >= set(call("nvcc", "--list-gpu-code").split())
