import importlib.util
import os
import subprocess
from pathlib import Path

import pytest

from exported import build_program, export_program
from support import SAMPLES, logging_into, replay, run


def pytest_configure(config):
    config.addinivalue_line("markers", "alone: needs the GPU to itself")


@pytest.fixture(scope="session")
def cudnn():
    """The library under test: $CUDNNLOG_CUDNN, else PyTorch's, else the system's."""
    if "CUDNNLOG_CUDNN" in os.environ:
        return ["--cudnn", os.environ["CUDNNLOG_CUDNN"]]
    packages = importlib.util.find_spec("nvidia") and importlib.util.find_spec("nvidia.cudnn")
    return ["--cudnn", Path(packages.submodule_search_locations[0])] if packages else []


@pytest.fixture(scope="session", autouse=True)
def here(cudnn):
    """The library and GPU that replays run on."""
    done = run("replay", *cudnn, SAMPLES / "wrong_shape.log")
    if done.returncode == 3:
        pytest.exit(done.stderr, returncode=3)
    return replay(*cudnn, SAMPLES / "wrong_shape.log")["here"]


@pytest.fixture
def library_of(cudnn):
    """Gives the file of a version of cuDNN: the one under test, or else the system's."""

    def find(version):
        for words in (cudnn, []):
            here = replay(*words, SAMPLES / "wrong_shape.log")["here"]
            if here["cudnn_version"].startswith(version):
                return here["library"]
        pytest.skip(f"there is no cuDNN {version}")

    return find


@pytest.fixture
def on_gpu(cudnn):
    return lambda *words, **options: replay(*cudnn, *words, **options)


@pytest.fixture
def run_exported(here, tmp_path):
    """Gives the finished process, which used the library under test and logged into own.log."""

    def go(*words, arguments=(), env=None):
        folder = Path(here["library"]).parent
        path = [folder, *folder.glob("../../*/lib"), os.environ.get("LD_LIBRARY_PATH", "")]
        environment = logging_into(tmp_path / "own.log") | {
            "LD_LIBRARY_PATH": ":".join(map(str, path))
        }
        program = build_program(export_program(tmp_path, *words), f"-I{folder.parent}/include")
        environment |= env or {}
        return subprocess.run(
            [program, *arguments], env=environment, capture_output=True, text=True
        )

    return go
