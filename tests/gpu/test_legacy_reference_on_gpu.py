"""The references of the legacy calls, evaluated on the GPU and held against PyTorch in float64."""

import pytest
from legacy_calls import Checker
from legacy_cases import *  # noqa: F403


@pytest.fixture
def check(tmp_path):
    return Checker(tmp_path, "gpu")


@pytest.fixture
def layers():
    return pytest.importorskip("torch_layers")
