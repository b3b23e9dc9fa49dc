"""Writes small logs in cuDNN's form, for cases that no real log has."""

import math

HANDLE = "handle: type=cudnnHandle_t; streamId=(nil) (defaultStream);"


def record(
    function, *lines, level="I", version=91900, process=1, thread=1, stream="(nil)", second=5.000006
):
    mark = level.lower() + "!"
    handle = "0x1000" if HANDLE in lines else "NULL"
    return (
        f"{level}! CuDNN (v{version}) function {function}() called:\n"
        + "".join(f"{mark}     {line}\n" for line in lines)
        + f"{mark} Time: 2026-01-02T03:04:{second:09.6f} (0d+0h+0m+0s since start)\n"
        + f"{mark} Process={process}; Thread={thread}; GPU=0; "
        + f"Handle={handle}; StreamId={stream}.\n\n"
    )


def array(numbers):
    return "[" + ",".join(map(str, numbers)) + "]"


def tensor(name, dims, strides=None):
    strides = strides or [math.prod(dims[i + 1 :]) for i in range(len(dims))]
    return [
        f"{name}: type=cudnnTensorDescriptor_t:",
        "    dataType: type=cudnnDataType_t; val=CUDNN_DATA_FLOAT (0);",
        f"    nbDims: type=int; val={len(dims)};",
        f"    dimA: type=int; val={array(dims)};",
        f"    strideA: type=int; val={array(strides)};",
    ]


def scale(dims=(2, 4, 8, 8), address=0x7F0000000000, strides=None, **trailer):
    return record(
        "cudnnScaleTensor",
        HANDLE,
        *tensor("srcDestDesc", dims, strides),
        f"srcDestData: location=dev; addr={address:#x};",
        "alpha: type=CUDNN_DATA_FLOAT; val=0.500000;",
        **trailer,
    )


def status(function, name, **trailer):
    """A status record, or with cudnnGetErrorString the program's question about a status."""
    line = f"status: type=cudnnStatus_t; val=CUDNN_STATUS_{name} ({int(name != 'SUCCESS')});"
    return record(function, line, **trailer)


def traceback(function, name, reason, level="E", **trailer):
    severity = "Error" if level == "E" else "Warning"
    return record(
        function,
        "Info: Traceback contains 1 message(s)",
        f"    {severity}: CUDNN_STATUS_{name}; Reason: {reason}",
        level=level,
        **trailer,
    )


def with_failed_executions(log, count):
    """The text of a real log, in which the first `count` graph executions have failed."""
    start = "function cudnnBackendExecute() called:\ni!     status: type=cudnnStatus_t; val="
    assert log.count(start + "CUDNN_STATUS_SUCCESS (0)") >= count
    return log.replace(
        start + "CUDNN_STATUS_SUCCESS (0)", start + "CUDNN_STATUS_EXECUTION_FAILED (5000)", count
    )
