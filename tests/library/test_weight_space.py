"""The recurrent reference is tested with its weights in the order of Network.parameters.
This holds that order against the real library, which answers without a GPU."""

import ctypes
import math

import pytest
from legacy_cases import NETWORKS

from libraries import other_cudnn

START = 1 << 20


def created(library, kind):
    descriptor = ctypes.c_void_p()
    assert getattr(library, f"cudnnCreate{kind}Descriptor")(ctypes.byref(descriptor)) == 0
    return descriptor


@pytest.mark.parametrize("name", NETWORKS)
def test_weights_lie_where_cudnn_says(name):
    net = NETWORKS[name]
    library = ctypes.CDLL(other_cudnn("_NEWEST") / "nvidia/cudnn/lib/libcudnn.so.9")
    handle, rnn = ctypes.create_string_buffer(1 << 20), created(library, "RNN")
    modes = (0, net.cell, net.bias, net.directions - 1, int(net.skips_input), 0, 0, 0)
    sizes = (net.inputs, net.units, net.outputs, net.layers)
    assert library.cudnnSetRNNDescriptor_v8(rnn, *modes, *sizes, None, 0) == 0
    space = (ctypes.c_size_t(4 * net.size), ctypes.c_void_p(START))
    address = START
    for n, part, shape in net.parameters():
        first_gate = {"ih": 0, "hh": net.gates, "hr": 2 * net.gates}[part[-2:]]
        matrix, bias, blank = ctypes.c_void_p(), ctypes.c_void_p(), created(library, "Tensor")
        results = (blank, ctypes.byref(matrix), blank, ctypes.byref(bias))
        assert library.cudnnGetRNNWeightParams(handle, rnn, n, *space, first_gate, *results) == 0
        assert (bias if part.startswith("bias") else matrix).value == address
        address += 4 * math.prod(shape)
