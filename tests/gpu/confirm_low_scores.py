"""usage: confirm_low_scores.py NAME

Shows the bugs in cuDNN that `replay --stress` reports on low scores, with PyTorch alone. Each
function computes something with cuDNN and again in float64 without it. The program exits 1 if the
two disagree. docs/checks.md lists the alarms.
"""

import sys

import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel


def attention_gradients(queries, keys, mask):
    """dQ, dK and dV when every score is near -120, from cuDNN and from float64."""
    q, k, v, do = (torch.randn(1, 2, n, 64, device="cuda") for n in (queries, keys, keys, queries))
    q, k = q / 8, k / 8
    q[..., 0], k[..., 0] = 4, -240

    def gradients(backend, dtype):
        leaves = [t.bfloat16().to(dtype).requires_grad_() for t in (q, k, v)]
        with sdpa_kernel(backend):
            F.scaled_dot_product_attention(*leaves, mask).backward(do.bfloat16().to(dtype))
        return [leaf.grad for leaf in leaves]

    got = gradients(SDPBackend.CUDNN_ATTENTION, torch.bfloat16)
    return list(zip(got, gradients(SDPBackend.MATH, torch.float64), strict=True))


def low_scores():
    mask = torch.ones(704, 704, device="cuda", dtype=torch.bool).tril()
    return attention_gradients(704, 704, mask)[0]


def one_query():
    return attention_gradients(1, 128, None)[2]


if __name__ == "__main__":
    torch.manual_seed(0)
    got, expected = globals()[sys.argv[1]]()
    assert expected.isfinite().all()
    wrong = int((~((got - expected).abs() <= expected.abs().max() / 4)).sum())
    print(f"{wrong} of {got.numel()} elements are wrong, {int(got.isnan().sum())} of them NaN")
    sys.exit(wrong > 0)
