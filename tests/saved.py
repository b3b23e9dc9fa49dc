"""Makes recordings with saved values out of a plain log and arrays."""

import json
import struct

import numpy as np

import recorded
from support import dump

DTYPES = {"float32": "F32", "float16": "F16", "int32": "I32", "int64": "I64"}
DTYPES |= {"uint8": "U8", "uint16": "BF16"}  # NumPy has no bfloat16
VALUES, INDEX = "values-1.safetensors", "index-1.safetensors"


def packed(header, data=b""):
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def safetensors(arrays):
    header, data = {"__metadata__": {"function": "for people"}}, b""
    for name, array in arrays.items():
        span = [len(data), len(data) + array.nbytes]
        header[name] = {
            "dtype": DTYPES[array.dtype.name],
            "shape": array.shape,
            "data_offsets": span,
        }
        data += array.tobytes()
    return packed(header, data)


def entries(before=None, after=None):
    moments = {"before": before or {}, "after": after or {}}
    return {
        f"{moment}/{name}": array for moment in moments for name, array in moments[moment].items()
    }


def count_nan(array):
    return int(((array & 0x7FFF) > 0x7F80 if array.dtype == np.uint16 else np.isnan(array)).sum())


def digests(arrays):
    return [
        line
        for key, array in arrays.items()
        for line in recorded.digest(*key.split("/")[::-1], nans=count_nan(array))
    ]


def computing_calls(log):
    names = ("Execute", "Forward", "CTCLoss", "CTCLoss_v8")
    return [call["call"] for call in dump(log) if call["function"].endswith(names)]


def recording(folder, log, arrays, name=VALUES, call=-1, lines=None):
    """Saves the arrays for one of the log's computing calls, and returns the new log.

    `lines` take the place of the digests that the arrays have.
    """
    folder.mkdir(exist_ok=True)
    (folder / name).write_bytes(safetensors(arrays))
    number = computing_calls(log)[call]
    lines = lines if lines is not None else digests(arrays) if name == VALUES else []
    lines = [*recorded.returned(), *lines, *recorded.values_file(name)]
    text = recorded.with_facts(log, lambda each: lines if each["call"] == number else None)
    (folder / "cudnn.log").write_text(text)
    return folder / "cudnn.log"


def integers(**lists):
    return {f"before/{name}": np.array(items, np.int32) for name, items in lists.items()}
