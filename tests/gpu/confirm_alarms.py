"""usage: confirm_alarms.py NAME

Shows the bugs in cuDNN that `replay --stress` reports on healthy logs, with PyTorch alone. Each
function computes something with cuDNN and again in float64 without it. The program exits 1 if the
two disagree. docs/checks.md lists the alarms.
"""

import sys

import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel


def low_scores():
    q, k, v, do = (torch.randn(1, 1, 704, 64, device="cuda") for _ in range(4))
    q, k = q / 8, k / 8
    q[..., 0], k[..., 0] = 4, -240
    mask = torch.ones(704, 704, device="cuda", dtype=torch.bool).tril()

    def gradient(backend, dtype):
        leaves = [t.bfloat16().to(dtype).requires_grad_() for t in (q, k, v)]
        with sdpa_kernel(backend):
            F.scaled_dot_product_attention(*leaves, mask).backward(do.bfloat16().to(dtype))
        return leaves[0].grad

    return (
        gradient(SDPBackend.CUDNN_ATTENTION, torch.bfloat16),
        gradient(SDPBackend.MATH, torch.float64),
    )


if __name__ == "__main__":
    torch.manual_seed(0)
    got, expected = globals()[sys.argv[1]]()
    assert expected.isfinite().all()
    wrong = int((~((got - expected).abs() <= expected.abs().max() / 4)).sum())
    print(f"{wrong} of {got.numel()} elements are wrong, {int(got.isnan().sum())} of them NaN")
    sys.exit(wrong > 0)
