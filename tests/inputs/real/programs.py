"""PyTorch programs that run into failures which people have reported. See ../README.md.

usage: cudnnlog record -o DIR -- python3 programs.py NAME
Each prints what it saw, and exits 1 if that is wrong.
"""

import sys
import time

import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel


def randn(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return torch.randn(shape, device="cuda", dtype=dtype)


def attend(*tensors: torch.Tensor, **options: object) -> torch.Tensor:
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        return F.scaled_dot_product_attention(*tensors, **options)


def causal_mask(length: int) -> torch.Tensor:
    return torch.ones(1, 1, length, length, device="cuda", dtype=torch.bool).tril()


def expect_finite(**tensors: torch.Tensor) -> None:
    counts = {name: int((~t.isfinite()).sum()) for name, t in tensors.items()}
    print("values that are NaN or Inf:", counts)
    sys.exit(any(counts.values()))


def attention_low_scores() -> None:
    q, k, v = (randn(1, 1, 704, 64, dtype=torch.bfloat16) for _ in range(3))
    q, k = q * 0.1, k * 0.1
    q[..., 0], k[..., 0] = 4, -240  # every scaled score is near -120
    leaves = [t.requires_grad_() for t in (q, k, v)]
    out = attend(*leaves, attn_mask=causal_mask(704))
    out.backward(torch.randn_like(out))
    expect_finite(out=out, dq=q.grad, dk=k.grad, dv=v.grad)


def attention_mask_type() -> None:
    mask = torch.zeros(1, 1, 32, 32, device="cuda").masked_fill(~causal_mask(32), -torch.inf)
    expect_finite(
        out=attend(*(randn(2, 4, 32, 16, dtype=torch.half) for _ in range(3)), attn_mask=mask)
    )


def attention_batch_65536() -> None:
    q, k, v = (randn(65536, 1, length, 8, dtype=torch.half) for length in (1, 2, 2))
    mask = torch.zeros(65536, 1, 1, 2, device="cuda", dtype=torch.half)
    torch.ops.aten._scaled_dot_product_cudnn_attention(q, k, v, mask, False)


def attention_new_lengths() -> None:
    for length in range(300, 306):
        q = randn(1, 32, length, 128, dtype=torch.bfloat16)
        for _ in range(2):
            start = time.perf_counter()
            attend(q, q, q, is_causal=True)
            print(f"length {length}: {(time.perf_counter() - start) * 1e3:.1f} ms")


def ctc_bad_labels() -> None:
    labels = torch.full((3,), -(2**31), dtype=torch.int32)
    print(
        torch._cudnn_ctc_loss(
            randn(50, 3, 15).log_softmax(2), labels, [50] * 3, [1] * 3, 0, True, False
        )[0]
    )


def batch_norm(x: torch.Tensor, bias: torch.Tensor, training: bool) -> None:
    ones = torch.ones(x.shape[1], device="cuda")
    torch.cudnn_batch_norm(x, ones, bias, ones * 0, ones * 1, training, 0.1, 1e-3)


def batch_norm_misaligned() -> None:
    x = randn(3, 15, 15, 32, dtype=torch.half).permute(0, 3, 1, 2)
    batch_norm(x, torch.zeros(36, device="cuda")[1:33], True)


def batch_norm_batch_70000() -> None:
    batch_norm(randn(70000, 1, 2, 1), torch.zeros(1, device="cuda"), False)


def lstm_65536_steps() -> None:
    torch.nn.LSTM(4, 128, 3).cuda()(randn(65536, 2, 4))


def conv3d_large() -> None:
    x, w = (
        randn(1, 16, 124, 1282, 722, dtype=torch.bfloat16),
        randn(16, 16, 1, 3, 3, dtype=torch.bfloat16),
    )
    torch.cudnn_convolution(x, w, [0] * 3, [1] * 3, [1] * 3, 1, False, False, True)


if __name__ == "__main__":
    torch.manual_seed(0)
    globals()[sys.argv[1]]()
    torch.cuda.synchronize()
