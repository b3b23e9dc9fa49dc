"""Runs some convolutions, and prints the microseconds that PyTorch's profiler gives for each."""

import json
import statistics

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


def microseconds(x_shape: tuple[int, ...], w_shape: tuple[int, ...], dtype: torch.dtype) -> float:
    x, w = (
        torch.randn(shape, device="cuda", dtype=dtype).to(memory_format=torch.channels_last)
        for shape in (x_shape, w_shape)
    )
    torch.conv2d(x, w)
    torch.cuda.synchronize()
    with profile(activities=[ProfilerActivity.CUDA]) as profiler:
        for _ in range(RUNS):
            torch.conv2d(x, w)
        torch.cuda.synchronize()
    times: dict[str, list[float]] = {}
    for event in profiler.events():
        if event.device_type == torch.autograd.DeviceType.CUDA:
            times.setdefault(event.name, []).append(event.device_time)
    return sum(statistics.median(each) * round(len(each) / RUNS) for each in times.values())


print(json.dumps([microseconds(*case) for case in CASES]))
