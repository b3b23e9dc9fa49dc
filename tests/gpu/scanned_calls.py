"""usage: scanned_calls.py LIBRARY CASE. Legacy calls on known numbers, for record --tensors.

It prints as JSON what the digests or the saved values have to be.
"""

import ctypes
import json
import sys

import torch

TYPES = {torch.float32: 0, torch.float64: 1, torch.float16: 2, torch.bfloat16: 9}
cudnn = ctypes.CDLL(sys.argv[1])
torch.manual_seed(0)
torch.zeros(1, device="cuda")
handle = ctypes.c_void_p()
assert cudnn.cudnnCreate(ctypes.byref(handle)) == 0


def described(tensor):
    descriptor, ints = ctypes.c_void_p(), ctypes.c_int * tensor.dim()
    cudnn.cudnnCreateTensorDescriptor(ctypes.byref(descriptor))
    shape = tensor.dim(), ints(*tensor.shape), ints(*tensor.stride())
    assert cudnn.cudnnSetTensorNdDescriptor(descriptor, TYPES[tensor.dtype], *shape) == 0
    return descriptor, ctypes.c_void_p(tensor.data_ptr())


def transform(x, y, alpha=1, beta=0):
    kind = ctypes.c_double if x.dtype == torch.float64 else ctypes.c_float
    a, b = ctypes.byref(kind(alpha)), ctypes.byref(kind(beta))
    assert cudnn.cudnnTransformTensor(handle, a, *described(x), b, *described(y)) == 0


def digest(tensor):
    finite = tensor[tensor.isfinite()].double()
    ends = [float(finite.min()), float(finite.max())] if len(finite) else [None, None]
    return [int(tensor.isnan().sum()), int(tensor.isinf().sum()), *ends]


def placed(values, offset, gap):
    """The same numbers at another alignment, with NaN in the gap after each row."""
    *outer, row = values.shape
    memory = torch.full((values.numel() // row * (row + gap) + offset,), torch.nan, device="cuda")
    return memory.to(values.dtype)[offset:].view(*outer, row + gap)[..., :row].copy_(values)


def digests():
    """Each group is the same numbers in four layouts, and then with one bit changed."""
    groups = []
    for dtype in TYPES:
        for shape, kind in [
            ((1, 1, 1, 3), "plain"),
            ((2, 3, 5, 7), "negative"),
            ((2, 3, 5, 16), "special"),
            ((8, 32, 129, 136), "plain"),
            ((8, 32, 129, 136), "special"),
            ((1, 2, 2, 8), "none finite"),
        ]:
            values = torch.randn(shape, device="cuda").to(dtype)
            if kind == "negative":
                values = -values.abs() - 1e-3
            elif kind == "special":
                values.view(-1)[[0, 17, -1]] = torch.nan
                values.view(-1)[[5, 40]] = torch.tensor([torch.inf, -torch.inf]).to(values)
            elif kind == "none finite":
                values.fill_(torch.inf)
            for offset, gap in [(0, 0), (1, 0), (0, 8), (0, 3)]:
                transform(placed(values, offset, gap), torch.empty_like(values))
            groups.append(digest(values))
            values.view(-1).view(torch.uint8)[-2 * dtype.itemsize] ^= 1
            transform(values, torch.empty_like(values))
    return groups


def overwritten():
    """The second call makes NaN of Inf - Inf in a buffer that it also reads."""
    x, y = (
        torch.ones(2, 3, 4, 5, device="cuda"),
        torch.arange(120.0, device="cuda").view(2, 3, 4, 5),
    )
    transform(x, y, beta=1)
    x[0, 0, 0, 0], y[0, 0, 0, 0] = torch.inf, -torch.inf
    before = y.flatten().tolist()
    transform(x, y, beta=1)
    transform(y, x)
    return before


print(json.dumps(globals()[sys.argv[2]]()))
