"""Runs some layers, and prints the microseconds that PyTorch's profiler gives for each call."""

import json
import statistics
from collections.abc import Callable
from functools import partial

import torch
from torch.profiler import ProfilerActivity, profile

CASES = [
    ((64, 256, 56, 56), (256, 256, 3, 3), torch.half),
    ((32, 128, 56, 56), (128, 128, 3, 3), torch.bfloat16),
    ((64, 256, 56, 56), (64, 256, 1, 1), torch.half),
    ((32, 64, 112, 112), (64, 64, 3, 3), torch.float),
    ((16, 512, 28, 28), (512, 512, 3, 3), torch.float),
]
RUNS = 15


def busy_time(spans: list[tuple[float, float]]) -> float:
    """Some engines run kernels side by side, and that time counts once."""
    total = reached = 0.0
    for start, end in spans:
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total


def microseconds(run: Callable[[], object]) -> float:
    run()
    torch.cuda.synchronize()
    with profile(activities=[ProfilerActivity.CUDA]) as profiler:
        for _ in range(RUNS):
            run()
            # Otherwise a call's first kernel may start early and wait, which counts as its time.
            torch.cuda.synchronize()
    events = [e for e in profiler.events() if e.device_type == torch.autograd.DeviceType.CUDA]
    spans = sorted((event.time_range.start, event.time_range.end) for event in events)
    each = round(len(spans) / RUNS)
    return statistics.median(busy_time(spans[i : i + each]) for i in range(0, len(spans), each))


def measure(x_shape: tuple[int, ...], w_shape: tuple[int, ...], dtype: torch.dtype) -> list[float]:
    """Forward, the data and filter gradients, and a batch norm of the output."""
    x, w = (
        torch.randn(shape, device="cuda", dtype=dtype).to(memory_format=torch.channels_last)
        for shape in (x_shape, w_shape)
    )
    y = torch.conv2d(x, w)
    one, zero = [1, 1], [0, 0]
    backward = partial(
        torch.ops.aten.convolution_backward, y, x, w, None, one, zero, one, False, zero, 1
    )
    scale = torch.ones(w_shape[0], device="cuda")
    runs: list[Callable[[], object]] = [
        partial(torch.conv2d, x, w),
        partial(backward, [True, False, False]),
        partial(backward, [False, True, False]),
    ]
    if dtype != torch.bfloat16:
        runs.append(partial(torch.cudnn_batch_norm, y, scale, scale, None, None, True, 0.1, 1e-5))
    return [microseconds(run) for run in runs]


print(json.dumps([time for case in CASES for time in measure(*case)]))
