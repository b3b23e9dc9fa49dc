"""PyTorch programs that go wrong unless they follow the advice that the summary gives for them.

usage: advised_programs.py FOLDER
Each program runs in a child process, first with the advice and then without it. The child's console
goes to FOLDER/NAME.txt, and "NAME PID STATUS" is printed. The status is 0 if only the second run
failed.
"""

import os
import sys
import traceback
from typing import NamedTuple


class Case(NamedTuple):
    rule: str
    advice: str  # a piece of the summary's advice, which stands for ADVICE in the program
    program: str


START = """
import torch
from torch.nn.functional import scaled_dot_product_attention as attend
torch.backends.cuda.enable_cudnn_sdp(True)
def randn(*shape, dtype=torch.float32):
    return torch.randn(shape, device="cuda", dtype=dtype)
def finite(tensor):
    assert tensor.isfinite().all(), "the result holds NaN"
"""
OTHER_ATTENTION = "torch.backends.cuda.enable_cudnn_sdp(False)"

CASES = {
    "attention_batch": Case(
        "size-limit",
        "parts of at most 65,535",
        """
q, k = randn(65536, 1, 1, 8, dtype=torch.half), randn(65536, 1, 2, 8, dtype=torch.half)
for q, k in zip(q.split(65535), k.split(65535)) if advised else [(q, k)]:
    torch.ops.aten._scaled_dot_product_cudnn_attention(q, k, k, None, False)
""",
    ),
    "batch_norm": Case(
        "size-limit",
        "torch.cat([layer(part) for part in x.split(65535)])",
        """
x, one = randn(70000, 1, 2, 1), randn(1).abs()
layer = lambda x: torch.cudnn_batch_norm(x, one, one, one, one, False, 0.1, 1e-3)[0]
ADVICE if advised else layer(x)
""",
    ),
    "long_sequence": Case(
        "size-limit",
        "y, state = rnn(part, state)",
        """
rnn, x, state = torch.nn.GRU(4, 4).cuda().requires_grad_(False), randn(65536, 1, 4), None
for part in x.split(65535) if advised else [x]:
    ADVICE
""",
    ),
    "misaligned_bias": Case(
        "misaligned-pointer",
        "tensor.clone()",
        """
x = randn(3, 15, 15, 32, dtype=torch.half).permute(0, 3, 1, 2)
one, tensor = randn(32), randn(36)[1:33]
torch.cudnn_batch_norm(x, one, ADVICE if advised else tensor, one * 0, one * 1, True, 0.1, 1e-3)
""",
    ),
    "low_scores": Case(
        "known-issue",
        OTHER_ATTENTION,
        """
if advised: ADVICE
q, k, v = (randn(1, 1, 192, 64, dtype=torch.bfloat16) * 0.1 for _ in range(3))
q[..., 0], k[..., 0] = 4, -240
attend(q.requires_grad_(), k, v).backward(torch.randn_like(q))
finite(q.grad)
""",
    ),
    "float_mask": Case(
        "known-issue",
        "attn_mask=mask.to(query.dtype)",
        """
query = randn(2, 4, 32, 16, dtype=torch.half)
mask = torch.nn.Transformer.generate_square_subsequent_mask(32, device="cuda")[None, None]
finite(attend(query, query, query, ADVICE) if advised else attend(query, query, query, mask))
""",
    ),
}


def succeeds(case, advised):
    program = START + case.program.replace("ADVICE", case.advice) + "torch.cuda.synchronize()"
    try:
        exec(program, {"advised": advised})
    except Exception:
        traceback.print_exc()
        return False
    return True


def main():
    import torch  # noqa: F401 (the children share the import, which takes seconds)

    for name, case in CASES.items():
        if (child := os.fork()) == 0:
            os.dup2(os.open(f"{sys.argv[1]}/{name}.txt", os.O_WRONLY | os.O_CREAT, 0o644), 2)
            os._exit(1 if not succeeds(case, True) else 2 if succeeds(case, False) else 0)
        print(name, child, os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    main()
