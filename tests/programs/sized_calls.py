"""Calls the real cuDNN on a GPU at one of its limits, and then just past it.

usage: sized_calls.py LIBRARY CASE
It exits with 0 if the first call worked and the second failed.
"""

import ctypes
import math
import sys
from ctypes import byref, c_double, c_float, c_int, c_size_t, c_void_p

from backend import CONSTANTS, Backend, Refused

ONE, ZERO = byref(c_float(1)), byref(c_float(0))


def ints(values):
    return (c_int * len(values))(*values)


class Calls(Backend):
    """Each public method raises Refused if cuDNN refuses or fails the call."""

    def __init__(self, library, buffer_bytes=1 << 28):
        super().__init__(library)
        self.cuda = ctypes.CDLL("libcuda.so.1")
        self.handle, context, memory = c_void_p(), c_void_p(), c_void_p()
        assert self.cuda.cuInit(0) == 0
        assert self.cuda.cuDevicePrimaryCtxRetain(byref(context), 0) == 0
        assert self.cuda.cuCtxSetCurrent(context) == 0
        assert self.cuda.cuMemAlloc_v2(byref(memory), c_size_t(4 * buffer_bytes)) == 0
        assert self.cuda.cuMemsetD8_v2(memory, 0, c_size_t(4 * buffer_bytes)) == 0
        self.size = c_size_t(buffer_bytes)
        self.a, self.b, self.c, self.work = (
            c_void_p(memory.value + i * buffer_bytes) for i in range(4)
        )
        self.call("Create", byref(self.handle))

    def call(self, name, *arguments):
        values = [CONSTANTS[item] if isinstance(item, str) else item for item in arguments]
        status = getattr(self.cudnn, f"cudnn{name}")(*values)
        if status != 0:
            self.cudnn.cudnnGetErrorString(status)
            raise Refused(name)

    def compute(self, name, *arguments):
        self.call(name, self.handle, *arguments)
        fault = self.cuda.cuCtxSynchronize()
        assert fault == 0, f"{name} faulted with CUDA error {fault}"

    def descriptor(self, kind, setter, *arguments):
        descriptor = c_void_p()
        self.call(f"Create{kind}Descriptor", byref(descriptor))
        self.call(setter, descriptor, *arguments)
        return descriptor

    def shape(self, dims):
        sizes = len(dims), ints(dims), ints([math.prod(dims[i + 1 :]) for i in range(len(dims))])
        return self.descriptor("Tensor", "SetTensorNdDescriptor", "DATA_FLOAT", *sizes)

    def batch_norm(self, batch, direction, mode):
        x, scale, epsilon = self.shape([batch, 4, 1, 1]), self.shape([1, 4, 1, 1]), c_double(1e-3)
        start = f"BATCHNORM_{mode}", ONE, ZERO, x, self.a, x, self.b, scale, self.c, self.c
        if direction == "inference":
            self.compute("BatchNormalizationForwardInference", *start, self.c, self.c, epsilon)
        else:
            rest = c_double(0.1), None, None, epsilon, self.work, self.work
            self.compute("BatchNormalizationForwardTraining", *start, *rest)

    def rnn_data(self, length):
        kind = "DATA_FLOAT", "RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED"
        self.descriptor(
            "RNNData", "SetRNNDataDescriptor", *kind, length, 1, 4, ints([length]), None
        )

    def transformer(self, dims):
        kind = "SAMPLER_BILINEAR", "DATA_FLOAT", 4, ints(dims)
        return self.descriptor("SpatialTransformer", "SetSpatialTransformerNdDescriptor", *kind)

    def grid(self, dims):
        self.compute("SpatialTfGridGeneratorForward", self.transformer(dims), self.a, self.b)

    def sampler_backward(self, dims):
        x, a = self.shape(dims), self.a
        tensors = ONE, x, a, ZERO, x, self.b, ONE, x, a, a, ZERO, self.c
        self.compute("SpatialTfSamplerBackward", self.transformer(dims), *tensors)

    def pooling_backward(self, dims, mode):
        sizes = 2, ints([2, 2]), ints([0, 0]), ints([1, 1])
        kind = f"POOLING_{mode}", "NOT_PROPAGATE_NAN"
        pool = self.descriptor("Pooling", "SetPoolingNdDescriptor", *kind, *sizes)
        x, y, a = self.shape([*dims, 2, 2]), self.shape([*dims, 1, 1]), self.a
        self.compute("PoolingBackward", pool, ONE, y, a, y, a, x, a, ZERO, x, self.b)

    def lrn(self, dims):
        kind = 5, c_double(1e-4), c_double(0.75), c_double(2)
        lrn, x = self.descriptor("LRN", "SetLRNDescriptor", *kind), self.shape(dims)
        self.compute("LRNCrossChannelForward", lrn, 0, ONE, x, self.a, ZERO, x, self.b)

    def ctc(self, steps=8, batch=2, labels=2):
        kind = "DATA_FLOAT", "LOSS_NORMALIZATION_SOFTMAX", "PROPAGATE_NAN"
        ctc = self.descriptor("CTCLoss", "SetCTCLossDescriptorEx", *kind)
        p, need = self.shape([steps, batch, 5]), c_size_t()
        text = [1 + i % 2 for i in range(labels)] * batch
        lengths = ints(text), ints([labels] * batch), ints([steps] * batch)
        how = "CTC_LOSS_ALGO_DETERMINISTIC", ctc
        self.call("GetCTCLossWorkspaceSize", self.handle, p, p, *lengths, *how, byref(need))
        assert need.value <= self.size.value
        self.compute("CTCLoss", p, self.a, *lengths, self.c, p, self.b, *how, self.work, need)

    def convolution(self, algorithm, stride):
        sizes = 2, ints([0, 0]), ints([stride] * 2), ints([1, 1]), "CROSS_CORRELATION", "DATA_FLOAT"
        conv = self.descriptor("Convolution", "SetConvolutionNdDescriptor", *sizes)
        kind = "DATA_FLOAT", "TENSOR_NCHW", 4, ints([8, 8, 3, 3])
        w = self.descriptor("Filter", "SetFilterNdDescriptor", *kind)
        x, y = self.shape([2, 8, 32, 32]), self.shape([2, 8, *[29 // stride + 1] * 2])
        how = conv, f"CONVOLUTION_FWD_ALGO_{algorithm}", self.work, self.size
        self.compute("ConvolutionForward", ONE, x, self.a, w, self.b, *how, ZERO, y, self.c)


# For each case: the greatest size that works, and the call.
SIZES = {
    "batch_norm_spatial": (65535, lambda c, n: c.batch_norm(n, "inference", "SPATIAL")),
    "batch_norm_inference": (262136, lambda c, n: c.batch_norm(n, "inference", "PER_ACTIVATION")),
    "batch_norm_training": (131070, lambda c, n: c.batch_norm(n, "training", "PER_ACTIVATION")),
    "rnn_length": (65535, Calls.rnn_data),
    "grid_batch": (65535, lambda c, n: c.grid([n, 2, 2, 2])),
    "sampler_channels": (1024, lambda c, n: c.sampler_backward([2, n, 2, 2])),
    "max_pooling": (65535, lambda c, n: c.pooling_backward([2, n], "MAX")),
    "average_pooling": (
        2097120,
        lambda c, n: c.pooling_backward([n, 2], "AVERAGE_COUNT_INCLUDE_PADDING"),
    ),
    "lrn_batch": (65535, lambda c, n: c.lrn([n, 2, 2, 2])),
    "ctc_labels": (255, lambda c, n: c.ctc(steps=600, labels=n)),
    "ctc_batch": (65535, lambda c, n: c.ctc(batch=n)),
    "ctc_steps": (65535, lambda c, n: c.ctc(steps=n)),
}
STRIDES = {
    "fft": (1, lambda c, n: c.convolution("FFT", n)),
    "fft_tiling": (2, lambda c, n: c.convolution("FFT_TILING", n)),
    "winograd": (1, lambda c, n: c.convolution("WINOGRAD_NONFUSED", n)),
}

if __name__ == "__main__":
    calls = Calls(sys.argv[1])
    limit, case = (SIZES | STRIDES)[sys.argv[2]]
    case(calls, limit)
    try:
        case(calls, limit + 1)
    except Refused:
        sys.exit(0)
    sys.exit(f"{limit + 1} works too")
