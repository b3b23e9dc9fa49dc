"""Each package that scripts/package built, installed outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import BUILD, ROOT, SAMPLES, relative_search_paths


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


def install_single_file(folder):
    (folder / "bin").mkdir()
    shutil.copy(package(f"*-linux-{os.uname().machine}"), folder / "bin/cudnnlog")
    return folder


PORTABLE = [install_deb, install_archive, install_wheel, install_single_file]


@pytest.fixture(scope="module")
def toolchain():
    return Path(call(ROOT / "scripts/portable-toolchain").split("'")[1])


@pytest.fixture(scope="module")
def old_glibc(toolchain):
    """The words that start a program under glibc 2.28."""
    (loader,) = toolchain.glob("*/sysroot/lib64/ld-2.28.so")
    return [loader, "--inhibit-cache", "--library-path", loader.parent]


@pytest.mark.parametrize("install", PORTABLE)
def test_commands_work_under_glibc_2_28_with_no_other_library(tmp_path, install, old_glibc):
    program = install(tmp_path) / "bin/cudnnlog"
    for words, status, said in [
        (["summary", "wrong_shape.log"], 0, "shape-mismatch"),
        (["diff", "wrong_shape.log", "convolution_graph.log"], 1, "ONLY IN"),
        (["replay", "--dry-run", "convolution_graph.log"], 0, "planned"),
        (["export", "--to", "c", "convolution_graph.log"], 0, "int main("),
    ]:
        done = subprocess.run(
            [*old_glibc, program, *words],
            cwd=SAMPLES,
            env={"LD_DEBUG": "libs"},
            capture_output=True,
            text=True,
        )
        assert (done.returncode, said in done.stdout) == (status, True), done.stderr[-1000:]
        loaded = re.findall(r"calling init: (.*)", done.stderr)
        assert {Path(path).parent for path in loaded} == {old_glibc[-1]}
        assert all(re.match(r"ld-|lib(c|m|dl|rt|pthread)\.so", Path(path).name) for path in loaded)
    assert relative_search_paths(program) == []
    assert "replay: built with CUDA 12." in call(*old_glibc, program, "--version")


@pytest.mark.parametrize("install", [install_by_cmake, install_deb, install_archive, install_wheel])
def test_manual_and_samples_are_installed_and_test_logs_are_not(tmp_path, install):
    prefix = install(tmp_path)
    for name in (
        "man/man1/cudnnlog.1",
        "bash-completion/completions/cudnnlog",
        "zsh/site-functions/_cudnnlog",
    ):
        assert "--dry" in (prefix / "share" / name).read_text().replace("\\", "")
    documents = prefix / "share/doc/cudnnlog"
    assert sorted(os.listdir(documents / "samples")) == sorted(os.listdir(SAMPLES))
    assert (documents / "NOTICES.txt").read_text() == call(prefix / "bin/cudnnlog", "--notices")
    assert relative_search_paths(prefix / "bin/cudnnlog") == []
    assert not list(prefix.rglob("*.log.zst"))


def test_single_file_carries_the_licence_of_all_that_is_in_it(tmp_path):
    notices = call(install_single_file(tmp_path) / "bin/cudnnlog", "--notices")
    _, *parts = re.split(r"^==== (.*) ====$", notices, flags=re.M)
    texts = dict(zip(parts[::2], parts[1::2], strict=True))
    libraries = "cudnnlog bzip2 cJSON jsmn libarchive libffi liblzma PCRE2 xxHash zlib Zstandard"
    assert set(texts) == {*libraries.split(), "NVIDIA cuda_runtime", "NVIDIA nvtx"}
    assert all(len(text) > 500 for text in texts.values())


@pytest.mark.parametrize("packing", ["tar", "gztar", "bztar", "xztar", "zip"])
def test_single_file_reads_archives(tmp_path, packing):
    archive = shutil.make_archive(tmp_path / "logs", packing, SAMPLES, "wrong_shape.log")
    program = install_single_file(tmp_path) / "bin/cudnnlog"
    assert "shape-mismatch" in call(program, "summary", archive)


def test_single_file_records_a_program_under_glibc_2_28(tmp_path, toolchain, old_glibc):
    cudnn = os.environ.get("CUDNNLOG_CUDNN8") or pytest.skip("CUDNNLOG_CUDNN8 is not set")
    source = """#include <dlfcn.h>
        int main(void) {
            void *cudnn = dlopen("libcudnn.so.8", RTLD_LAZY);
            int (*create)(void **) = dlsym(cudnn, "cudnnCreateTensorDescriptor");
            return create(&(void *){0});
        }"""
    (compiler,) = toolchain.glob("bin/*-conda-linux-gnu-gcc")
    call(compiler, "-xc", "-", "-ldl", "-o", tmp_path / "user", input=source)
    program = install_single_file(tmp_path) / "bin/cudnnlog"
    loader = [*old_glibc[:-1], f"{old_glibc[-1]}:{toolchain}/lib:{cudnn}/lib"]
    recording = tmp_path / "recording"
    call(
        *old_glibc, program, "record", "--light", "-o", recording, "--", *loader, tmp_path / "user"
    )
    assert "cudnnCreateTensorDescriptor" in call(program, "dump", recording)


def test_deb_needs_only_glibc_and_is_packed_as_old_systems_expect():
    assert call("dpkg-deb", "-f", package("*.deb"), "Depends").strip() == "libc6 (>= 2.28)"
    assert call("ar", "t", package("*.deb")).split()[1:] == ["control.tar.gz", "data.tar.gz"]


def test_auditwheel_confirms_the_wheels_tag():
    wheel = package("*manylinux_2_28_*.whl")
    said = " ".join(call(BUILD / "python-tools/bin/auditwheel", "show", wheel).split())
    minor = re.search(r'consistent with the following platform tag: "manylinux_2_(\d+)_', said)
    assert minor and int(minor[1]) <= 28, said


def test_wheel_finds_the_cudnn_of_its_environment(tmp_path):
    old = os.environ.get("CUDNNLOG_CUDNN8") or pytest.skip("CUDNNLOG_CUDNN8 is not set")
    prefix = install_wheel(tmp_path)
    (packages,) = prefix.glob("lib/python*/site-packages")
    (packages / "nvidia").mkdir()
    (packages / "nvidia/cudnn").symlink_to(old)
    assert re.search(
        rf"cuDNN: +8\..*, {packages}/nvidia/", call(prefix / "bin/cudnnlog", "--version", env={})
    )


def test_kernels_are_built_for_every_generation_from_maxwell(tmp_path, toolchain):
    program = install_single_file(tmp_path) / "bin/cudnnlog"
    listed = call(toolchain / "bin/cuobjdump", "--list-elf", program)
    assert set(re.findall(r"sm_(\d+)", listed)) == {"50", "60", "70", "80", "90", "100", "120"}


def test_neither_the_program_nor_its_recorder_names_a_folder_of_the_builder(tmp_path, toolchain):
    program = (install_single_file(tmp_path) / "bin/cudnnlog").read_bytes()
    assert bytes(toolchain) not in program
