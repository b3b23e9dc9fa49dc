"""Puts the records of `record --light` and `--tensors` into a log that cuDNN wrote."""

import re

from logs import array, record
from support import dump, run

NAME = "cudnnlogRecorderInternal"


def returned(name="SUCCESS"):
    return [f"returned: type=cudnnStatus_t; val=CUDNN_STATUS_{name} ({int(name != 'SUCCESS')});"]


def size(name, value):
    """A workspaceSize or a freeMemory."""
    return [f"{name}: type=size_t; val={value};"]


def override(uid, dims, strides):
    return [
        "override: type=struct:",
        f"    uid: type=int64_t; val={uid};",
        f"    dimA: type=int64_t; val={array(dims)};",
        f"    strideA: type=int64_t; val={array(strides)};",
    ]


def fault(progress="running", error="CUDA_ERROR_MISALIGNED_ADDRESS (716)"):
    return [
        "fault: type=struct:",
        f"    error: type=CUresult; val={error};",
        f'    progress: type=string; val="{progress}";',
    ]


def digest(buffer, moment, nans=0, infinities=0, values=1):
    """`values` is the hash."""
    return [
        "digest: type=struct:",
        f'    buffer: type=string; val="{buffer}";',
        f'    moment: type=string; val="{moment}";',
        f"    nanCount: type=uint64_t; val={nans};",
        f"    infCount: type=uint64_t; val={infinities};",
        "    least: type=double; val=-3.5;",
        "    most: type=double; val=4;",
        f"    hash: type=uint64_t; val={values};",
    ]


def values_file(name):
    return [f'valuesFile: type=string; val="{name}";']


def facts(*lines, **trailer):
    """The recorder's record."""
    return record(NAME, *lines, **trailer)


def with_facts(log, facts_of=lambda call: None):
    """The text of the log at a path, with the recorder's record after each call.

    `facts_of` gets the call as `dump --json` gives it, and returns the lines of the record. If it
    returns None, the record holds only the status.
    """
    calls = [call for call in dump(log) if "Internal" not in call["function"]]
    raw = run("dump", "--raw", log).stdout
    pieces, open_calls = [], {}

    def end(thread):
        if call := open_calls.pop(thread, None):
            status = (call["status"] or "SUCCESS").removeprefix("CUDNN_STATUS_")
            lines = facts_of(call)
            lines = returned(status) if lines is None else lines
            pieces.append(facts(*lines, process=thread[0], thread=thread[1]))

    # The raw dump writes each call's records together, so its numbers may differ from the log's.
    renumbered = [call for call in dump("-", stdin=raw) if "Internal" not in call["function"]]
    opened = {new["call"]: old for new, old in zip(renumbered, calls, strict=True)}
    for number, text in enumerate(re.split(r"(?m)^(?=[IWE]! CuDNN)", raw)[1:], 1):
        if call := opened.get(number):
            if call["function"] == "cudnnGetErrorString":
                continue
            end((call["process"], call["thread"]))
            open_calls[call["process"], call["thread"]] = call
        pieces.append(text)
    for thread in list(open_calls):
        end(thread)
    return "".join(pieces)
