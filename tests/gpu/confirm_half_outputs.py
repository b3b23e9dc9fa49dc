"""usage: confirm_half_outputs.py LIBRARY

Shows without cudnnlog that cuDNN 9.19 writes floats into the half outputs of BN_BWD_WEIGHTS. The
graph and the engine are those of the log dgrad_drelu_dbnweight, and need a Hopper GPU.
"""

import ctypes
import sys
from pathlib import Path

import torch

sys.path.append(str(Path(__file__).resolve().parent.parent / "programs"))
from backend import Backend

IMAGE, CHANNELS = [4, 32, 16, 16], [1, 32, 1, 1]
OUTPUTS = ["DBN_SCALE_DESC", "DBN_BIAS_DESC", "EQ_DY_SCALE_DESC", "EQ_X_SCALE_DESC", "EQ_BIAS"]
KNOBS = {"TILE_SIZE": 6, "WORKSPACE": 1, "TILE_CGA_M": 1, "TILE_CGA_N": 1}
FLOAT = ("DATA_TYPE", "DATA_FLOAT")
UNTOUCHED = 0xFF


def build_graph(b, **attributes):
    """Gives the graph and its tensors' memory, which ends with dy and then the OUTPUTS."""
    memory = []

    def tensor(dims, kind, data=None):
        _, c, h, w = dims
        memory.extend([] if data is None else [data])
        return b.tensor(dims, kind, STRIDES=[c * h * w, 1, c * w, c], IS_VIRTUAL=data is None)

    def numbers(dims, kind):
        return tensor(dims, kind, torch.rand(dims).to(getattr(torch, kind.lower())))

    w, gradient, x = (numbers(dims, "HALF") for dims in ([64, 32, 3, 3], [4, 64, 16, 16], IMAGE))
    mean, inverse, scale, bias = (numbers(CHANNELS, "FLOAT") for _ in range(4))
    dy = numbers(IMAGE, "HALF")
    outputs = {
        name: tensor(CHANNELS, "HALF", torch.full([256], UNTOUCHED, dtype=torch.uint8))
        for name in OUTPUTS
    }
    steps = {
        name: [1, 1] for name in ("PRE_PADDINGS", "POST_PADDINGS", "FILTER_STRIDES", "DILATIONS")
    }
    mode = ("CONVOLUTION_MODE", "CROSS_CORRELATION")
    convolution = b.make("CONVOLUTION", COMP_TYPE=FLOAT, CONV_MODE=mode, SPATIAL_DIMS=2, **steps)
    dx = tensor(IMAGE, "FLOAT")
    tensors = {"W": w, "DY": gradient, "DX": dx, "ALPHA": ("FLOAT", 1), "BETA": ("FLOAT", 0)}
    names = "OPERATION_CONVOLUTION_BACKWARD_DATA", "OPERATION_CONVOLUTION_BWD_DATA"
    operations, last = [b.make(*names, CONV_DESC=convolution, **tensors)], x
    for function, operand in (("SUB", mean), ("MUL", inverse), ("MUL", scale), ("ADD", bias)):
        result = tensor(IMAGE, "FLOAT")
        operations.append(b.pointwise(function, XDESC=last, BDESC=operand, YDESC=result))
        last = result
    operations.append(b.pointwise("RELU_BWD", XDESC=last, DYDESC=dx, DXDESC=dy))
    inputs = {"X_DESC": x, "DY_DESC": dy, "MEAN_DESC": mean, "INVSTD_DESC": inverse}
    inputs["BN_SCALE_DESC"] = scale
    operations.append(b.operation("BN_BWD_WEIGHTS", MATH_PREC=FLOAT, **inputs, **outputs))
    return b.graph(*operations, **attributes), memory


def execute(b):
    """Gives dy and the bytes of each output, with those after its end."""
    workspace = torch.zeros(1 << 26, dtype=torch.uint8, device="cuda")
    handle = ctypes.c_void_p()
    b.check(b.cudnn.cudnnCreate(ctypes.byref(handle)), "cudnnCreate")
    graph, memory = build_graph(b, HANDLE=("HANDLE", handle))
    memory = [numbers.cuda() for numbers in memory]
    knobs = [
        b.make("KNOB_CHOICE", KNOB_TYPE=("KNOB_TYPE", f"KNOB_TYPE_{name}"), KNOB_VALUE=value)
        for name, value in KNOBS.items()
    ]
    engine = b.make("ENGINE", OPERATION_GRAPH=graph, GLOBAL_INDEX=1)
    configuration = b.make("ENGINECFG", ENGINE=engine, KNOB_CHOICES=knobs)
    plan = b.make("EXECUTION_PLAN", ENGINE_CONFIG=configuration, HANDLE=("HANDLE", handle))
    pack = b.make(
        "VARIANT_PACK",
        UNIQUE_IDS=b.real_uids,
        DATA_POINTERS=("VOID_PTR", [numbers.data_ptr() for numbers in memory]),
        WORKSPACE=("VOID_PTR", workspace.data_ptr()),
    )
    b.check(b.cudnn.cudnnBackendExecute(handle, plan, pack), "cudnnBackendExecute")
    torch.cuda.synchronize()
    dy, *outputs = memory[-1 - len(OUTPUTS) :]
    return dy, dict(zip(OUTPUTS, outputs, strict=True))


if __name__ == "__main__":
    torch.manual_seed(0)
    dy, outputs = execute(Backend(sys.argv[1]))
    size = 2 * CHANNELS[1]
    overrun = sum(bool((output[size:] != UNTOUCHED).any()) for output in outputs.values())
    print(f"{overrun} outputs were written past their end")
    as_floats = outputs["DBN_BIAS_DESC"][: 2 * size].view(torch.float)
    if torch.allclose(as_floats, dy.view(-1, CHANNELS[1]).float().sum(0), rtol=0.01):
        print("the bias gradient is right if it is read as floats")
