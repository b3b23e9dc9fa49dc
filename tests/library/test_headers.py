"""The API tables against the installed cuDNN's headers."""

import re
from pathlib import Path

import pytest

from support import BUILD, table_rows

FOUND = BUILD / "tests/cudnn_headers.txt"
pytestmark = pytest.mark.skipif(not FOUND.exists(), reason="this build found no cuDNN 9 headers")


@pytest.fixture(scope="module")
def headers():
    folder = Path(FOUND.read_text())
    parts = ("", "_graph", "_ops", "_cnn", "_adv")
    text = "".join((folder / f"cudnn{part}.h").read_text() for part in parts)
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", text, flags=re.S)


@pytest.fixture(scope="module")
def declarations(headers):
    found = dict(re.findall(r"CUDNNWINAPI\s+(cudnn\w+)\s*\((.*?)\)\s*;", headers, flags=re.S))
    assert "cudnnConvolutionForward" in found
    return found


def passed_as(parameter, headers):
    words = parameter.replace("const", " ").split()
    opaque = re.search(rf"\*\s*{re.escape(words[0])}\b", headers) or words[0] == "cudaStream_t"
    if "*" in parameter or "[" in parameter or (words[0].endswith("_t") and opaque):
        return "pointer"
    if words[0] in ("size_t", "int64_t") or "long" in words:
        return "size"
    return words[0] if words[0] in ("float", "double") else "int"


def test_every_function_has_a_row(declarations):
    assert sorted(set(declarations) - set(table_rows("function"))) == []


def test_every_graph_operation_has_a_row(headers):
    operations = set(re.findall(r"CUDNN_BACKEND_OPERATION_\w+_DESCRIPTOR", headers))
    assert len(operations) > 20
    assert sorted(operations - set(table_rows("operation"))) == []


def test_rows_pass_the_declared_arguments(declarations, headers):
    for name, (_, reissue, _, arguments) in table_rows("function").items():
        if reissue == "arguments" and name in declarations:
            declared = [passed_as(part, headers) for part in declarations[name].split(",")]
            assert arguments.split() == declared, name


def test_constants_have_the_headers_values(headers):
    pattern = r"\b(CUDNN_\w+)(?:\s+CUDNN_DEPRECATED_ENUM)?\s*=\s*(\d+)\b"
    declared = dict(re.findall(pattern, headers))
    ours = {name: value for name, [value] in table_rows("constant").items() if name in declared}
    assert len(ours) > 300
    assert ours == {name: declared[name] for name in ours}


def test_every_knob_data_type_and_pointwise_mode_is_known(headers):
    names = set(
        re.findall(r"\b(CUDNN_(?:KNOB_TYPE|DATA|POINTWISE)_\w+)\s*(?:CUDNN_\w+\s*)?=", headers)
    )
    assert sorted(names - set(table_rows("constant")) - {"CUDNN_KNOB_TYPE_COUNTS"}) == []
