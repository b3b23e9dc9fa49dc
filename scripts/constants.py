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
// Define ENUMERATION(type) and CONSTANT(name, number, since) before including it.
// `since` is the version that added the constant, or 0 if 9.19 had it.
"""

# Statuses were renumbered in 9.0, so the program goes by their names.
LEFT_OUT_TYPES = {"cudnnStatus_t"}
# These count the constants before them, and so change between versions.
COUNTS = re.compile(r"(ALGO|TYPE|MODES)_COUNT$|_COUNTS$")
# The first name of a number is the one that is shown, and these say less than their synonyms.
SHOWN_LAST = {"RESAMPLE_AVGPOOL"}
# The headers date some older constants too late, so only the dates after this version are used.
BASELINE = 91900

Enumerations = dict[str, dict[str, int]]


def read_headers(folder: Path) -> str:
    files = [path for path in sorted(folder.glob("cudnn*.h")) if not re.search(r"_v\d", path.name)]
    if not files:
        sys.exit(f"There is no cudnn.h in {folder}.")
    return "".join(path.read_text() for path in files)


def without_comments(text: str) -> str:
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", text, flags=re.S)


def version(headers: str) -> str:
    return ".".join(re.findall(r"#define CUDNN_(?:MAJOR|MINOR|PATCHLEVEL) (\d+)", headers))


def first_versions(headers: str) -> dict[str, int]:
    """What the comment after each constant says, as cudnnGetVersion would give it."""
    comments = re.findall(r"CUDNN_(\w+)[\w\s]*=\s*[\w-]+,?\s*/\*\*<(.*?)\*/", headers, re.S)
    found = {name: re.search(r"@since cuDNN (\d+)\.(\d+)", text) for name, text in comments}
    since = {name: int(at[1]) * 10000 + int(at[2]) * 100 for name, at in found.items() if at}
    return {name: version for name, version in since.items() if version > BASELINE}


def rows(constants: dict[str, int], since: dict[str, int]) -> str:
    # A constant that was renamed is as old as its oldest name.
    oldest: dict[int, int] = {}
    for name, number in constants.items():
        oldest[number] = min(oldest.get(number, sys.maxsize), since.get(name, 0))
    return "".join(f"CONSTANT({name}, {n}, {oldest[n]})\n" for name, n in constants.items())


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
        for type_name, constants in enumerations(without_comments(text)).items():
            for name in [name for name in constants if name not in seen]:
                merged.setdefault(type_name, {})[name] = constants[name]
                seen.add(name)
    since = first_versions(headers[0])
    return INTRODUCTION.format(versions=", ".join(map(version, headers))) + "".join(
        f"\nENUMERATION({type_name})\n" + rows(constants, since)
        for type_name, constants in merged.items()
    )


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print(definitions([Path(folder) for folder in sys.argv[1:]]), end="")
