"""usage: recorded_programs.py NAME. Each program prints a hash of its results."""

import hashlib
import sys
import threading

import numpy as np


def start_torch():
    global torch, nn
    import torch
    from torch import nn

    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True


def train(model, inputs, steps):
    for _ in range(steps):
        model.zero_grad()
        out = model(inputs)
        (out[0] if isinstance(out, tuple) else out).float().square().mean().backward()
    return [parameter.grad for parameter in model.parameters()]


def small_net(channels=16):
    return nn.Sequential(nn.Conv2d(8, channels, 3), nn.BatchNorm2d(channels)).cuda()


def resnet50():
    import timm

    model = timm.create_model("resnet50").cuda().to(memory_format=torch.channels_last)
    images = torch.randn(8, 3, 96, 96, device="cuda").to(memory_format=torch.channels_last)
    with torch.autocast("cuda"):
        return train(model, images, 3)


def lstm():
    model = nn.LSTM(15, 64, num_layers=4, batch_first=True, dropout=0.1).cuda()
    return [
        gradient
        for length in (20, 7, 20)
        for gradient in train(model, torch.randn(32, length, 15, device="cuda"), 2)
    ]


def attention():
    """Grouped heads and changing lengths, as in Llama. One length comes with two scales."""
    from torch.nn.attention import SDPBackend, sdpa_kernel

    results = []
    for length, scale in [(96, None), (128, None), (96, None), (96, 0.5), (128, None)]:
        q, k, v = (
            torch.randn(2, length, heads, 64, device="cuda", dtype=torch.bfloat16)
            .transpose(1, 2)
            .requires_grad_()
            for heads in (8, 2, 2)
        )
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            out = nn.functional.scaled_dot_product_attention(
                q, k, v, is_causal=True, scale=scale, enable_gqa=True
            )
        out.sum().backward()
        results += [out.detach(), k.grad, v.grad]
    return results


def threads_and_forks():
    models = [small_net(channels) for channels in (16, 24, 32, 40)]
    images = torch.randn(8, 4, 8, 32, 32)
    loaded = torch.cat(list(torch.utils.data.DataLoader(images, num_workers=2))).cuda()
    results = [train(model, loaded[0], 1) for model in models]
    torch.cuda.synchronize()

    def work(i):
        with torch.cuda.stream(torch.cuda.Stream()):
            results[i] = train(models[i], loaded[i], 30)

    pool = [threading.Thread(target=work, args=(i,)) for i in range(4)]
    for thread in pool:
        thread.start()
    assert len(list(torch.utils.data.DataLoader(images, num_workers=2))) == 8
    for thread in pool:
        thread.join()
    torch.cuda.synchronize()
    return [gradient for result in results for gradient in result]


def captured():
    model, images = small_net(), torch.randn(4, 8, 32, 32, device="cuda")
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        train(model, images, 3)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        gradients = train(model, images, 1)
        threading.Event().wait(0.3)
        gradients = train(model, images, 1)
    images.mul_(2)
    graph.replay()
    return [gradient.clone() for gradient in gradients] + train(small_net(8), images, 2)


def autotuned():
    """Timings choose the engine, so only the finiteness of the results is the same in every run."""
    torch.backends.cudnn.benchmark = True
    images = torch.randn(4, 8, 32, 32, device="cuda", requires_grad=True)
    return [gradient.isfinite().all() for gradient in train(small_net(), images, 3)]


def jax_program():
    import jax
    import jax.numpy as jnp

    def loss(images, weights, q):
        out = jax.lax.conv(images, weights, (1, 1), "SAME")
        mixed = jax.nn.dot_product_attention(q, q, q, is_causal=True, implementation="cudnn")
        return (out * out).sum() + mixed.astype(jnp.float32).sum(), (out, mixed)

    random = np.random.default_rng(0)
    images, weights = random.random((4, 8, 16, 16), "f"), random.random((8, 8, 3, 3), "f")
    q = jnp.asarray(random.random((2, 128, 4, 64), "f"), jnp.bfloat16)
    step = jax.jit(jax.grad(loss, (0, 1, 2), has_aux=True))
    return [np.asarray(step(images * n, weights, q)[1][i], "f") for n in (1, 2, 3) for i in (0, 1)]


def results_of(name):
    if name == "jax_program":
        return jax_program()
    start_torch()
    return [tensor.float().cpu().numpy() for tensor in globals()[name]()]


if __name__ == "__main__":
    print(hashlib.sha256(b"".join(r.tobytes() for r in results_of(sys.argv[1]))).hexdigest())
