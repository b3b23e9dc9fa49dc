"""usage: save_values.py NAME FILE. Runs PyTorch, and saves the tensors of its last cuDNN call."""

import sys

import numpy as np
import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel


def randn(*shape, dtype):
    return torch.randn(shape, device="cuda", dtype=dtype)


def causal_bias(length, dtype):
    shape = (1, 1, length, length)
    return torch.full(shape, -torch.inf, device="cuda", dtype=dtype).triu(1)


def attend(*tensors):
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        return F.scaled_dot_product_attention(*tensors)


def attention_backward(first_q, first_k):
    q, k, v = (randn(1, 1, 704, 64, dtype=torch.bfloat16) for _ in range(3))
    q, k, bias = q * 0.1, k * 0.1, causal_bias(704, torch.bfloat16)
    q[..., 0], k[..., 0] = first_q, first_k
    out = attend(*(t.requires_grad_() for t in (q, k, v)), bias)
    stats, gradient = out.grad_fn._saved_logsumexp, torch.randn_like(out)
    out.backward(gradient)
    before = {"Q": q, "K": k, "V": v, "O": out, "dO": gradient, "bias": bias, "stats": stats}
    return before, {"dQ": q.grad, "dK": k.grad, "dV": v.grad}


def low_scores():
    return attention_backward(4, -240)


def healthy():
    return attention_backward(1, 1)


def mask_type():
    """PyTorch describes the float mask as half, so cuDNN reads only its first half."""
    q, k, v = (randn(2, 4, 32, 16, dtype=torch.half) for _ in range(3))
    bias = causal_bias(32, torch.float)
    out = attend(q, k, v, bias)
    return {"Q": q, "K": k, "V": v, "bias": bias.flatten().view(torch.half)[:1024]}, {"O": out}


def layers():
    """Sound calls of many kinds, for `record --tensors` to save."""
    nn = torch.nn
    for dtype, layout in (
        (torch.float, torch.contiguous_format),
        (torch.half, torch.channels_last),
    ):
        net = nn.Sequential(nn.Conv2d(8, 16, 3), nn.BatchNorm2d(16), nn.Conv2d(16, 8, 1)).cuda()
        with torch.autocast("cuda", enabled=dtype == torch.half):
            out = net(randn(4, 8, 16, 16, dtype=torch.float).to(memory_format=layout))
        out.backward(torch.randn_like(out))
    x = randn(9, 3, 16, dtype=torch.float)
    nn.LSTM(16, 32, 2).cuda()(x)[0].square().sum().backward()
    nn.GRU(16, 32).cuda()(nn.utils.rnn.pack_padded_sequence(x, [9, 4, 2]))[0].data.sum().backward()
    q = randn(2, 4, 128, 64, dtype=torch.half).requires_grad_()
    for dropout in (0, 0.1):
        attend(q, q * 0.5, q * 2, None, dropout, True).square().sum().backward()
    labels = torch.tensor([1, 2, 2, 5, 3, 9], dtype=torch.int32)
    F.ctc_loss(x.log_softmax(2), labels, [9] * 3, [3, 1, 2])
    return {}, {}


def nan_gradient():
    out = torch.nn.LSTM(16, 32).cuda()(randn(9, 3, 16, dtype=torch.float).requires_grad_())[0]
    gradient = torch.ones_like(out)
    gradient[4, 1, 0] = torch.nan
    out.backward(gradient)
    return {}, {}


def as_array(tensor):
    tensor = tensor.detach().cpu()
    assert tensor.is_contiguous()
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


torch.manual_seed(0)
moments = zip(("before", "after"), globals()[sys.argv[1]](), strict=True)
np.savez(
    sys.argv[2],
    **{
        f"{moment}/{name}": as_array(t)
        for moment, tensors in moments
        for name, t in tensors.items()
    },
)
