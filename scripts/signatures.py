"""usage: python3 scripts/signatures.py INCLUDE_FOLDER...

Prints record/library/functions.def from cuDNN's headers. Give the newest version first.
record/library/functions.h explains the letters.
"""

import re
import sys
from pathlib import Path

from constants import read_headers, version, without_comments

INTRODUCTION = """\
// The functions that the recorder's library wraps. scripts/signatures.py writes this file from the
// headers of cuDNN {versions}.
// Define FUNCTION(name, kind, signature) before including it.
#define NEWEST_KNOWN_CUDNN {newest}
"""

# These tell about the library itself, and have no effect on any other call.
NOT_WRAPPED = re.compile(r"VersionCheck|GetProperty|GetErrorString")
SETS_UP = re.compile(
    r"cudnn(RNN|Dropout)?(Create|Destroy|Get|Set(?!Tensor$)|Derive|Init|Query|Make|Build|Restore"
    r"|Save|Copy)|cudnnBackendFinalize|\w+GetBufferSizes"
)
ASSEMBLES = re.compile(r"cudnnBackend(Create|Destroy|Set|Get|Initialize)")
SETS_FIRST_DESCRIPTOR = re.compile(r"cudnn(RNN)?(Set(?!Tensor$)|RestoreDropout|Build)")
# The descriptors that other functions fill in.
FILLED_IN = re.compile(
    r"cudnnDerive\w+:derived\w+|cudnnGetRNNWeightParams:[mb]Desc|\w+:linLayer\w+Desc"
    r"|cudnnGetMultiHeadAttnWeights:wDesc|cudnnInitTransformDest:destDesc"
    r"|cudnnGetFolded\w+:(folded|padded|\w+Trans)\w*|cudnnCopyAlgorithmDescriptor:dest"
    r"|cudnnRestoreAlgorithm:algoDesc|cudnnCreatePersistentRNNPlan:rnnDesc"
)
# Arrays whose length is the count among the arguments before them.
COUNTED_ARRAYS = {"dimA", "strideA", "filterDimA", "padA", "filterStrideA", "dilationA"}
COUNTED_ARRAYS |= {"windowDimA", "paddingA", "seqLengthArray"}
OBJECTS = re.compile(r"cudnn\w*(Descriptor|Plan|Pack|Performance)_t$|cudnnAlgorithm_t$")


def pointer_letter(function: str, target: str, name: str, is_const: bool) -> str:
    if target == "cudnnHandle_t":
        return "C"
    if target.endswith("Descriptor_t"):
        return "A" if is_const else "C" if "Create" in function else "o"
    if target == "void":
        if re.match(r"alpha|beta", name):
            return "a"
        return "v" if name == "paddingFill" and "Set" in function else "p"
    if name.startswith("dev") or function == "cudnnCTCLoss_v8" or target == "float" and is_const:
        return "p"
    if not is_const:
        return "o"
    return "I" if name in COUNTED_ARRAYS and "SeqData" not in function else "u"


def value_letter(function: str, c_type: str, name: str) -> str:
    if c_type == "cudnnHandle_t":
        return "X" if function == "cudnnDestroy" else "h"
    if c_type.endswith("Descriptor_t"):
        return "X" if "Destroy" in function else "D"
    if OBJECTS.match(c_type) or c_type in ("cudaGraph_t", "cudnnCallback_t"):
        return "u"
    if name in ("nbDims", "arrayLength", "batchSize", "seqLength"):
        return "n" if name in ("nbDims", "arrayLength") else "N"
    letters = {"cudaStream_t": "s", "cudnnDataType_t": "t", "float": "f", "double": "d"}
    return letters.get(
        c_type, "l" if c_type in ("size_t", "int64_t", "unsigned long long") else "i"
    )


def signature(function: str, parameters: str) -> str:
    letters = ""
    for parameter in parameters.split(","):
        words = [word for word in re.findall(r"\w+", parameter) if word != "const"]
        c_type, name = " ".join(words[:-1]), words[-1]
        depth = parameter.count("*") + parameter.count("[")
        if depth == 0:
            letter = value_letter(function, c_type, name)
        else:
            letter = pointer_letter(function, c_type, name, "const" in parameter.split())
        is_first = "W" not in letters and SETS_FIRST_DESCRIPTOR.match(function)
        if letter == "D" and (is_first or FILLED_IN.fullmatch(f"{function}:{name}")):
            letter = "W"
        letters += "o" if depth > 1 else letter
    return letters


def kind(function: str) -> str:
    if ASSEMBLES.match(function):
        return "ASSEMBLY"
    if function.startswith("cudnnFind"):
        return "SEARCH"
    return "SETUP" if SETS_UP.match(function) else "COMPUTE"


def definitions(folders: list[Path]) -> str:
    headers = [read_headers(folder) for folder in folders]
    rows: dict[str, str] = {}
    for text in headers:
        declarations = r"cudnnStatus_t\s+CUDNNWINAPI\s+(\w+)\s*\((.*?)\)\s*;"
        for function, parameters in re.findall(declarations, without_comments(text), re.S):
            if not NOT_WRAPPED.search(function):
                row = f'FUNCTION({function}, {kind(function)}, "{signature(function, parameters)}")'
                rows.setdefault(function, row)
    major, minor, _ = map(int, version(headers[0]).split("."))
    introduction = INTRODUCTION.format(
        versions=", ".join(map(version, headers)), newest=major * 10000 + minor * 100 + 99
    )
    return introduction + "".join(f"{rows[name]}\n" for name in sorted(rows))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print(definitions([Path(folder) for folder in sys.argv[1:]]), end="")
