"""usage: quick_repeats.py LIBRARY cudnn|other. A kernel faults amid many quick repeats of a call.

The kernel is that of one repeat, or one of PyTorch's. It prints how many calls come before it.
"""

import ctypes
import sys

import torch

cudnn = ctypes.CDLL(sys.argv[1])
x, y = torch.zeros(1024, device="cuda"), torch.zeros(1024, device="cuda")
handle, descriptor = ctypes.c_void_p(), ctypes.c_void_p()
assert cudnn.cudnnCreate(ctypes.byref(handle)) == 0
cudnn.cudnnCreateTensorDescriptor(ctypes.byref(descriptor))
assert cudnn.cudnnSetTensor4dDescriptor(descriptor, 0, 0, 1, 1, 32, 32) == 0
two, zero = ctypes.byref(ctypes.c_float(2)), ctypes.byref(ctypes.c_float(0))
# This address is as well aligned as the good one, so a call with it is a repeat.
NOWHERE = 1 << 20
storage = torch._C._construct_storage_from_data_pointer(NOWHERE, y.device, y.nbytes)
nowhere = torch.empty(0, device="cuda").set_(storage)


def repeat(times, out=y):
    source, target = ctypes.c_void_p(x.data_ptr()), ctypes.c_void_p(out.data_ptr())
    for _ in range(times):
        cudnn.cudnnTransformTensor(handle, two, descriptor, source, zero, descriptor, target)


torch.cuda._sleep(1)
y.fill_(1)
print(1040, flush=True)
repeat(1000)
# The GPU waits here until the host has queued all the rest.
torch.cuda._sleep(2_000_000_000)
repeat(40)
if sys.argv[2] == "cudnn":
    repeat(1, nowhere)
else:
    nowhere.fill_(1)
repeat(40)
torch.cuda.synchronize()
