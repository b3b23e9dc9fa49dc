"""The API tables against the headers of the installed cuDNN and of the newest."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from libraries import other_cudnn
from support import BUILD, ROOT, table_rows

FOUND = BUILD / "tests/cudnn_headers.txt"

# No log that the program reads shows a value for these, so no row has them.
NEVER_LOGGED = {"CUDNN_ATTR_OPERATION_MATMUL_IRREGULARLY_STRIDED_BATCH_COUNT"}
# These families write no record.
NEEDS_NO_ROW = "CausalConv1d|^cudnnGnn|^cudnnSubquadratic"


def newest_headers():
    return other_cudnn("_NEWEST") / "nvidia/cudnn/include"


@pytest.fixture(scope="module", params=["installed", "newest"])
def headers(request):
    if request.param == "installed" and not FOUND.exists():
        pytest.skip("this build found no cuDNN 9 headers")
    folder = newest_headers() if request.param == "newest" else Path(FOUND.read_text())
    text = "".join(path.read_text() for path in folder.glob("cudnn*.h") if "_v9" not in path.name)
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
    missing = set(declarations) - set(table_rows("function"))
    assert sorted(name for name in missing if not re.search(NEEDS_NO_ROW, name)) == []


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
    ours = {name: value for name, [value, _] in table_rows("constant").items() if name in declared}
    assert len(ours) > 300
    assert ours == {name: declared[name] for name in ours}


@pytest.mark.parametrize(
    ("script", "output"),
    [
        ("constants.py", "model/values/constants.def"),
        ("signatures.py", "record/library/functions.def"),
    ],
)
def test_a_generated_file_is_what_its_script_writes(script, output):
    folders = [newest_headers(), other_cudnn(8) / "include", other_cudnn(7) / "include"]
    written = subprocess.check_output([sys.executable, ROOT / "scripts" / script, *folders])
    assert written == (ROOT / output).read_bytes()


def test_no_constant_is_dated_later_than_a_header_that_has_it(headers):
    major, minor = re.findall(r"#define CUDNN_M(?:AJ|IN)OR (\d+)", headers)
    version = int(major) * 10000 + int(minor) * 100
    later = {name for name, [_, since] in table_rows("constant").items() if int(since) > version}
    assert later & set(re.findall(r"\w+", headers)) == set()


def test_every_data_type_has_a_row(headers):
    numbers = re.findall(r"\bCUDNN_DATA_\w+\s*(?:CUDNN_\w+\s*)?=\s*(\d+)", headers)
    assert len(numbers) > 20
    assert set(numbers) - set(table_rows("type")) == set()


def test_every_attribute_of_an_operation_is_in_its_row(headers):
    owners = "OPERATION|POINTWISE|CONVOLUTION|MATMUL|REDUCTION|RESAMPLE|RNG"
    declared = re.findall(rf"\b(CUDNN_ATTR_(?:{owners})_\w+)[\w\s]*=\s*(\d+)", headers)
    assert len(declared) > 200
    known = {n for _, numbers in table_rows("operation").values() for n in numbers.split()}
    assert {name for name, number in declared if number not in known} == NEVER_LOGGED
