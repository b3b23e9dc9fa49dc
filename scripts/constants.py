"""usage: python3 scripts/constants.py INCLUDE_FOLDER...

Prints model/values/constants.def from cuDNN's headers. Give the newest version first: the later
folders only add the names that it has dropped.
"""

import re
import sys
from pathlib import Path

INTRODUCTION = """\
// The numbers of cuDNN's enums, by name. scripts/constants.py writes this file from the headers of
// cuDNN {versions}.
// Define ENUMERATION(type) and CONSTANT(name, number) before including it.
"""

# Statuses were renumbered in 9.0, so the program goes by their names.
LEFT_OUT_TYPES = {"cudnnStatus_t"}
# These count the constants before them, and so change between versions.
COUNTS = re.compile(r"(ALGO|TYPE|MODES)_COUNT$|_COUNTS$")
# The first name of a number is the one that is shown, and these say less than their synonyms.
SHOWN_LAST = {"RESAMPLE_AVGPOOL"}

Enumerations = dict[str, dict[str, int]]


def read_headers(folder: Path) -> str:
    """The declarations in a folder's headers, without comments."""
    files = [path for path in sorted(folder.glob("cudnn*.h")) if not re.search(r"_v\d", path.name)]
    if not files:
        sys.exit(f"There is no cudnn.h in {folder}.")
    text = "".join(path.read_text() for path in files)
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", text, flags=re.S)


def version(headers: str) -> str:
    return ".".join(re.findall(r"#define CUDNN_(?:MAJOR|MINOR|PATCHLEVEL) (\d+)", headers))


def enumerations(headers: str) -> Enumerations:
    found: Enumerations = {}
    for body, type_name in re.findall(r"typedef enum\s*\w*\s*\{(.*?)\}\s*(\w+)", headers, re.S):
        if type_name in LEFT_OUT_TYPES:
            continue
        constants = found.setdefault(type_name, {})
        number = -1
        for name, value in re.findall(r"CUDNN_(\w+)[\w\s]*(?:=\s*([^,]*[^,\s]))?", body):
            if value.startswith("CUDNN_"):
                number = constants[value.removeprefix("CUDNN_")]
            else:
                number = int(value.rstrip("U"), 0) if value else number + 1
            if not COUNTS.search(name):
                constants[name] = number
        for name in SHOWN_LAST & set(constants):
            constants[name] = constants.pop(name)
    return found


def definitions(folders: list[Path]) -> str:
    headers = [read_headers(folder) for folder in folders]
    merged: Enumerations = {}
    seen: set[str] = set()
    for text in headers:
        for type_name, constants in enumerations(text).items():
            for name in [name for name in constants if name not in seen]:
                merged.setdefault(type_name, {})[name] = constants[name]
                seen.add(name)
    return INTRODUCTION.format(versions=", ".join(map(version, headers))) + "".join(
        f"\nENUMERATION({type_name})\n"
        + "".join(f"CONSTANT({name}, {number})\n" for name, number in constants.items())
        for type_name, constants in merged.items()
    )


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print(definitions([Path(folder) for folder in sys.argv[1:]]), end="")
