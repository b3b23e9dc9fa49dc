"""usage: confirm_low_scores.py QUERIES KEYS

Shows the bugs in cuDNN that `replay --stress` reports on low scores, with PyTorch alone. It prints
the gradients of attention that hold NaN with cuDNN and are finite in float64 without it.
"""

import sys

import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel


def gradients_with_nan(queries, keys):
    """Every score is near -120."""
    q, k, v, do = (torch.randn(1, 2, n, 64, device="cuda") for n in (queries, keys, keys, queries))
    q, k = q / 8, k / 8
    q[..., 0], k[..., 0] = 4, -240

    def gradients(backend, dtype):
        leaves = [t.bfloat16().to(dtype).requires_grad_() for t in (q, k, v)]
        with sdpa_kernel(backend):
            F.scaled_dot_product_attention(*leaves).backward(do.bfloat16().to(dtype))
        return zip(("dQ", "dK", "dV"), (leaf.grad for leaf in leaves), strict=True)

    assert all(g.isfinite().all() for _, g in gradients(SDPBackend.MATH, torch.float64))
    got = gradients(SDPBackend.CUDNN_ATTENTION, torch.bfloat16)
    return [name for name, gradient in got if gradient.isnan().any()]


if __name__ == "__main__":
    torch.manual_seed(0)
    print(*gradients_with_nan(*map(int, sys.argv[1:])) or ["none"])
