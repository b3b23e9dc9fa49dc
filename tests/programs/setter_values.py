"""Gives a setter of cuDNN a value at the end of its range, and then one past it, with no GPU.

usage: setter_values.py LIBRARY CASE
"""

import ctypes
import sys
from ctypes import byref, c_double, c_int, c_void_p


def ints(*values):
    return (c_int * len(values))(*values)


ONES = ints(*[1] * 9)


def lrn(n=5, beta=1, k=1):
    return "LRN", "LRNDescriptor", n, c_double(1), c_double(beta), c_double(k)


def convolution(pad=0, stride=1, dilation=1):
    sizes = ints(0, pad), ints(1, stride), ints(1, dilation)
    return "Convolution", "ConvolutionNdDescriptor", 2, *sizes, 1, 0


def convolution_2d(pad=0, stride=1, dilation=1):
    return "Convolution", "Convolution2dDescriptor", 0, pad, 1, stride, 1, dilation, 1, 0


def rnn(inputs=4, projection=4):
    return "RNN", "RNNDescriptor_v8", 0, 2, 2, 0, 0, 0, 0, 0, inputs, 4, projection, 1, None, 0


def sequences(*lengths, layout=0, vector=4):
    return "RNNData", "RNNDataDescriptor", 0, layout, 4, len(lengths), vector, ints(*lengths), None


# The good value, the bad one, what the finding has to say, the first version, and the call.
CASES = {
    "padding": (0, -1, "padA holds -1", 7, lambda n: convolution(pad=n)),
    "stride": (1, 0, "strideA holds 0", 7, lambda n: convolution(stride=n)),
    "dilation": (1, 0, "dilationA holds 0", 7, lambda n: convolution(dilation=n)),
    "padding_2d": (0, -1, "pad_w is -1", 7, lambda n: convolution_2d(pad=n)),
    "stride_2d": (1, 0, "v is 0", 7, lambda n: convolution_2d(stride=n)),
    "dilation_2d": (1, 0, "dilation_w is 0", 7, lambda n: convolution_2d(dilation=n)),
    "spatial": (
        6,
        7,
        "arrayLength is 7",
        7,
        lambda n: ("Convolution", "ConvolutionNdDescriptor", n, ONES, ONES, ONES, 1, 0),
    ),
    "groups": (1, 0, "groupCount is 0", 7, lambda n: ("Convolution", "ConvolutionGroupCount", n)),
    "high_rank": (
        8,
        9,
        "nbDims is 9",
        7,
        lambda n: ("Tensor", "TensorNdDescriptor", 0, n, ONES, ONES),
    ),
    "low_rank": (
        2,
        1,
        "nbDims is 1",
        9,
        lambda n: ("Tensor", "TensorNdDescriptor", 0, n, ONES, ONES),
    ),
    "filter_rank": (
        3,
        2,
        "nbDims is 2",
        7,
        lambda n: ("Filter", "FilterNdDescriptor", 0, 0, n, ONES),
    ),
    "empty": (
        1,
        0,
        "dimA holds 0",
        7,
        lambda n: ("Tensor", "TensorNdDescriptor", 0, 3, ints(1, n, 1), ONES),
    ),
    "empty_4d": (1, 0, "h is 0", 7, lambda n: ("Tensor", "Tensor4dDescriptor", 0, 0, 1, 1, n, 1)),
    "broadcast": (
        1,
        0,
        "a stride of 0",
        7,
        lambda n: ("Tensor", "TensorNdDescriptor", 0, 3, ints(2, 1, 1), ints(n, 1, 1)),
    ),
    "window": (
        1,
        0,
        "windowDimA holds 0",
        7,
        lambda n: ("Pooling", "PoolingNdDescriptor", 0, 0, 2, ints(n, 1), ints(0, 0), ONES),
    ),
    "pooling_stride": (
        1,
        0,
        "verticalStride is 0",
        7,
        lambda n: ("Pooling", "Pooling2dDescriptor", 0, 0, 2, 2, 0, 0, n, 1),
    ),
    "lrn_window": (16, 17, "n is 17", 7, lambda n: lrn(n=n)),
    "lrn_beta": (0.01, 0.009, "beta is 0.009", 7, lambda n: lrn(beta=n)),
    "lrn_k": (1e-5, 0, "k is 0", 7, lambda n: lrn(k=n)),
    "length": (4, 5, "seqLengthArray holds 5", 7, lambda n: sequences(n, 4)),
    "unsorted": (3, 4, "longest first", 9, lambda n: sequences(4, 3, n, layout=1)),
    "vector": (1, 0, "vectorSize is 0", 7, lambda n: sequences(4, 4, vector=n)),
    "inputs": (1, 0, "inputSize is 0", 8, lambda n: rnn(inputs=n)),
    "projection": (4, 5, "projSize is 5", 8, lambda n: rnn(projection=n)),
}

if __name__ == "__main__":
    cudnn = ctypes.CDLL(sys.argv[1])
    good, bad, _, _, call = CASES[sys.argv[2]]
    for value in good, bad:
        kind, setter, *arguments = call(value)
        descriptor = c_void_p()
        getattr(cudnn, f"cudnnCreate{kind}Descriptor")(byref(descriptor))
        status = getattr(cudnn, f"cudnnSet{setter}")(descriptor, *arguments)
        cudnn.cudnnGetErrorString(status)
        assert (status == 0) == (value == good), value
