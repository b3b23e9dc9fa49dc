"""Small real workloads whose cuDNN logs make the test corpus.

usage: CUDNN_LOGLEVEL_DBG=3 CUDNN_LOGDEST_DBG=x.log workloads.py NAME KERNELS_FILE
Runs workload NAME under the PyTorch profiler and writes, one a line and in
launch order, the kernels that cuDNN launched: name, grid and block, with tabs
between. With - for KERNELS_FILE there is no profiler.
"""

import contextlib
import json
import sys
import tempfile
import threading
from pathlib import Path

import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

DEV = "cuda"


def step(model, x, amp=None, steps=1):
    for _ in range(steps):
        with torch.autocast("cuda", dtype=amp or torch.float16, enabled=amp is not None):
            y = model(x)
        y.float().square().mean().backward()


def conv3d_half():
    x = torch.randn(2, 16, 128, 128, 64, device=DEV, dtype=torch.half, requires_grad=True)
    step(nn.Conv3d(16, 16, 3, padding=1).to(DEV).half(), x)


def vision(name, batch, amp, channels_last, steps=2, size=224):
    import timm

    model = timm.create_model(name).to(DEV)
    x = torch.randn(batch, 3, size, size, device=DEV)
    if channels_last:
        model = model.to(memory_format=torch.channels_last)
        x = x.to(memory_format=torch.channels_last)
    step(model, x, amp, steps)


def resnet18_fp32():
    vision("resnet18", 16, None, False)


def resnet18_amp():
    vision("resnet18", 16, torch.float16, True)


def resnet50_amp():
    vision("resnet50", 32, torch.float16, True, steps=3)


def mobilenet_bf16():
    vision("mobilenetv3_small_100", 8, torch.bfloat16, True)


def resnet18_benchmark():
    torch.backends.cudnn.benchmark = True
    resnet18_amp()


def resnet18_deterministic():
    torch.backends.cudnn.deterministic = True
    torch.backends.cudnn.allow_tf32 = False
    resnet18_fp32()


def lstm():
    model = nn.LSTM(15, 64, num_layers=4, batch_first=True).to(DEV)
    for _ in range(2):
        model(torch.randn(32, 20, 15, device=DEV))[0].sum().backward()


def gru_packed():
    model = nn.GRU(32, 48, num_layers=2, dropout=0.25, bidirectional=True).to(DEV).half()
    x = torch.randn(12, 5, 32, device=DEV, dtype=torch.half)
    model(nn.utils.rnn.pack_padded_sequence(x, [12, 9, 7, 7, 2]))[0].data.sum().backward()


def batchnorm_too_large():
    x = torch.empty(256, 128, 294, 294, device=DEV).normal_()
    w = [torch.ones(128, device=DEV) for _ in range(4)]
    torch.cudnn_batch_norm(x, *w, True, 0.1, 1e-5)


def sticky_error():
    conv = nn.Conv2d(162, 2, 1).to(DEV)
    x = torch.randn(2, 162, 448, 448, device=DEV)
    y = torch.cudnn_convolution(x, conv.weight, (0, 0), (1, 1), (1, 1), 1, False, False, True)
    del y
    torch.randn(10, 10, device=DEV).gather(0, torch.tensor([[11]], device=DEV))
    with contextlib.suppress(Exception):
        torch.cuda.synchronize()
    torch.cudnn_convolution(x, conv.weight, (0, 0), (1, 1), (1, 1), 1, False, False, True)


def dilated_conv3d():
    torch.backends.cudnn.deterministic = True
    x = torch.randn(1, 32, 144, 144, 144, device=DEV)
    for rate in (6, 12, 18):
        block = nn.Sequential(
            nn.Conv3d(32, 16, 3, dilation=rate, padding=rate, bias=False), nn.BatchNorm3d(16)
        )
        step(block.to(DEV), x)


def attention(dtype, shape, **options):
    q, k, v = (torch.randn(*shape, device=DEV, dtype=dtype, requires_grad=True) for _ in range(3))
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        F.scaled_dot_product_attention(q, k, v, **options).sum().backward()


def sdpa_causal():
    attention(torch.bfloat16, (2, 8, 512, 64), is_causal=True)


def sdpa_dropout():
    attention(torch.half, (3, 4, 384, 128), dropout_p=0.1)


def ctc_and_sampler():
    logp = torch.randn(50, 4, 20, device=DEV).log_softmax(2).requires_grad_()
    targets = torch.randint(1, 20, (40,), dtype=torch.int32)
    F.ctc_loss(logp, targets, [50] * 4, [10] * 4).backward()
    theta = torch.randn(2, 2, 3, device=DEV, requires_grad=True)
    grid = torch.cudnn_affine_grid_generator(theta, 2, 3, 16, 16)
    image = torch.randn(2, 3, 16, 16, device=DEV, requires_grad=True)
    F.grid_sample(image, grid, align_corners=True).sum().backward()


def fused_conv():
    x = torch.randn(4, 32, 28, 28, device=DEV).half().to(memory_format=torch.channels_last)
    w = torch.randn(32, 32, 3, 3, device=DEV).half().to(memory_format=torch.channels_last)
    b = torch.randn(32, device=DEV).half()
    y = torch.cudnn_convolution_relu(x, w, b, (1, 1), (1, 1), (1, 1), 1)
    torch.cudnn_convolution_add_relu(x, w, y, 0.5, b, (1, 1), (1, 1), (1, 1), 1)


def threads():
    def work(channels):
        with torch.cuda.stream(torch.cuda.Stream()):
            model = nn.Sequential(
                nn.Conv2d(8, channels, 3), nn.BatchNorm2d(channels), nn.Conv2d(channels, 8, 1)
            )
            step(model.to(DEV), torch.randn(4, 8, 32, 32, device=DEV), steps=3)

    pool = [threading.Thread(target=work, args=(c,)) for c in (16, 24, 32, 40)]
    for t in pool:
        t.start()
    for t in pool:
        t.join()


def fill_device():
    """Leaves PyTorch a private pool, and the driver (so cuDNN too) next to nothing."""
    pool = torch.empty(2 << 30, dtype=torch.uint8, device=DEV)
    small = [torch.empty(1 << 19, dtype=torch.uint8, device=DEV) for _ in range(64)]
    held, size = [], 1 << 36
    while size >= 1 << 19:
        try:
            held.append(torch.empty(size, dtype=torch.uint8, device=DEV))
        except torch.OutOfMemoryError:
            size //= 2
    del pool, small
    return held


def starved_conv3d():
    model = nn.Conv3d(16, 16, 3, padding=1, bias=False).to(DEV).half()
    x = torch.randn(2, 16, 128, 128, 64, device=DEV, dtype=torch.half)
    y = model(x)
    grad = torch.randn_like(y)
    held = fill_device()
    y.backward(grad)
    del held


def inference_loop():
    model = (
        nn.Sequential(nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.Conv2d(16, 4, 1)).to(DEV).eval()
    )
    x = torch.randn(1, 3, 64, 64, device=DEV)
    with torch.no_grad():
        for _ in range(50):
            model(x)


def main():
    torch.manual_seed(0)
    work = globals()[sys.argv[1]]
    if sys.argv[2] == "-":
        work()
        torch.cuda.synchronize()
        return
    with torch.profiler.profile(
        activities=[torch.profiler.ProfilerActivity.CUDA, torch.profiler.ProfilerActivity.CPU]
    ) as prof:
        work()
        torch.cuda.synchronize()
    with tempfile.NamedTemporaryFile(suffix=".json") as trace:
        prof.export_chrome_trace(trace.name)
        events = json.loads(Path(trace.name).read_text())["traceEvents"]
    ops = {e["args"].get("External id"): e["name"] for e in events if e.get("cat") == "cpu_op"}
    kernels = sorted(
        (e for e in events if e.get("cat") == "kernel"), key=lambda e: e["args"]["correlation"]
    )
    with open(sys.argv[2], "w") as out:
        for e in kernels:
            a = e["args"]
            op = ops.get(a.get("External id"), "")
            if ("cudnn" in op or "convolution" in op) and "at::" not in e["name"]:
                print(
                    e["name"],
                    *(",".join(map(str, a[k])) for k in ("grid", "block")),
                    sep="\t",
                    file=out,
                )


main()
