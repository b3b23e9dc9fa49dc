"""usage: newest_graphs.py LIBRARY [CASE]...

Makes the newest cuDNN log the operations and attributes that 9.19 lacks. It needs no GPU.
"""

import ctypes
import math
import sys

from backend import Backend

FLOAT = ("DATA_TYPE", "DATA_FLOAT")
HEADS = [2, 4, 128, 64]
SCORES = [2, 4, 128, 128]
ROWS = [2, 4, 128, 1]
ONE = [1, 1, 1, 1]
BACKWARD_HEADS = ["QDESC", "KDESC", "VDESC", "ODESC", "DODDESC", "DQDESC", "DKDESC", "DVDESC"]
CASES = {}


def case(function):
    CASES[function.__name__] = function
    return function


def heads(b, *names, data_type="HALF"):
    return {name: b.tensor(HEADS, data_type) for name in names}


def lengths(b, prefix=""):
    dims = [3 if prefix else 2, 1, 1, 1]
    return {f"{prefix}SEQ_LEN_{side}DESC": b.tensor(dims, "INT32") for side in ("Q", "KV")}


def dropout(b):
    return {
        "DROPOUT_SEED_DESC": b.tensor(ONE, "INT64"),
        "DROPOUT_OFFSET_DESC": b.tensor(ONE, "INT64"),
        "DROPOUT_PROBABILITY": ("FLOAT", 0.125),
    }


def band_mask(b, x, y, **attributes):
    return b.operation(
        "DIAGONAL_BAND_MASK",
        XDESC=x,
        YDESC=y,
        BDESC=b.constant(4, "FLOAT", ctypes.c_float(-math.inf)),
        COMPARISON_MODE=("POINTWISE_MODE", "POINTWISE_CMP_GE"),
        **attributes,
    )


def masking_subgraph(b):
    first = b.last_uid + 1
    scores, masked, biased = (b.virtual(SCORES) for _ in range(3))
    add = b.pointwise("ADD", XDESC=scores, BDESC=b.tensor(SCORES), YDESC=biased)
    return {
        "SUBGRAPH": b.graph(add, band_mask(b, biased, masked)),
        "SUBGRAPH_INPUT_UID": first,
        "SUBGRAPH_OUTPUT_UID": first + 1,
    }


def attention(b, data_type="HALF", **attributes):
    tensors = heads(b, "QDESC", "KDESC", "VDESC", "ODESC", data_type=data_type)
    scale = b.tensor(ONE, "FLOAT", IS_BY_VALUE=True)
    return b.operation("SDPA_FWD", **{**tensors, "SCALEDESC": scale, **attributes})


def attention_backward(b, **attributes):
    return b.operation(
        "SDPA_BWD",
        **{**heads(b, *BACKWARD_HEADS), **attributes},
        STATSDESC=b.tensor(ROWS, "FLOAT"),
        SCALEDESC=b.tensor(ONE, "FLOAT", IS_BY_VALUE=True),
    )


def softmax(b, **attributes):
    return b.operation("SOFTMAX", XDESC=b.virtual(SCORES), YDESC=b.virtual(SCORES), **attributes)


def matmul(b, product):
    return b.operation(
        "MATMUL",
        ADESC=b.tensor([4, 64, 64]),
        BDESC=b.tensor([4, 64, 64]),
        CDESC=product,
        DESC=b.make("MATMUL", COMP_TYPE=FLOAT),
    )


def scaled_matmul(b, factor, mode="MUL", **attributes):
    product = b.virtual([4, 64, 64])
    scale = b.pointwise(mode, XDESC=product, BDESC=factor, YDESC=b.tensor([4, 64, 64]))
    return b.graph(matmul(b, product), scale, **attributes)


@case
def plain_attention(b):
    return b.graph(attention(b, STATSDESC=b.tensor(ROWS, "FLOAT")))


@case
def attention_with_statistics(b):
    return b.graph(attention(b, SOFTMAX_DESC=softmax(b, STATS_DESC=b.tensor(ROWS, "FLOAT"))))


@case
def masked_attention(b):
    inner = softmax(
        b,
        MAX_DESC=b.tensor(ROWS, "FLOAT"),
        SUM_EXP_DESC=b.tensor(ROWS, "FLOAT"),
        SINK_DESC=b.tensor([1, 4, 1, 1], "FLOAT"),
    )
    extras = {**masking_subgraph(b), **dropout(b), **lengths(b)}
    dump = b.tensor(SCORES, "FLOAT")
    return b.graph(
        attention(b, SOFTMAX_DESC=inner, DROPOUT_RNG_DUMP_DESC=dump, UNFUSE_FMA=True, **extras)
    )


@case
def ragged_attention(b):
    offsets = b.tensor([3, 1, 1, 1], "INT32")
    queries = b.tensor(HEADS, RAGGED_OFFSET_DESC=offsets, RAGGED_OFFSET_MULTIPLIER=256)
    return b.graph(attention(b, QDESC=queries, **lengths(b, "CU_")))


@case
def fp8_attention(b):
    names = ["DESCALE_Q", "DESCALE_K", "DESCALE_V", "DESCALE_S", "SCALE_S", "SCALE_O"]
    factors = {f"{name}DESC": b.tensor(ONE, "FLOAT") for name in [*names, "AMAX_S", "AMAX_O"]}
    return b.graph(attention(b, "FP8_E4M3", COMP_TYPE=("DATA_TYPE", "DATA_HALF"), **factors))


@case
def plain_attention_backward(b):
    return b.graph(attention_backward(b))


@case
def masked_attention_backward(b):
    sinks = {name: b.tensor([1, 4, 1, 1], "FLOAT") for name in ("SINK_DESC", "DSINK_DESC")}
    extras = {**masking_subgraph(b), **dropout(b), **lengths(b), **sinks}
    return b.graph(attention_backward(b, DBIAS_DESC=b.tensor(SCORES), **extras))


@case
def ragged_attention_backward(b):
    totals = {"MAX_TOTAL_SEQ_LEN_Q": 192, "MAX_TOTAL_SEQ_LEN_KV": 256}
    ragged = {
        name: b.tensor(HEADS, RAGGED_OFFSET_DESC=b.tensor([3, 1, 1, 1], "INT32"))
        for name in BACKWARD_HEADS
    }
    return b.graph(attention_backward(b, **ragged, **lengths(b, "CU_"), **totals))


@case
def band_masks(b):
    x, between, y = b.tensor(SCORES), b.virtual(SCORES), b.tensor(SCORES)
    left, right = (b.tensor(ONE, "INT32", IS_BY_VALUE=True) for _ in range(2))
    return b.graph(
        band_mask(b, x, between, LEFT_BOUND_DESC=left, **lengths(b)),
        band_mask(b, between, y, SHIFT_RIGHT_BOUND_DESC=right, **lengths(b, "CU_")),
    )


@case
def lone_softmax(b):
    tensors = {"XDESC": b.tensor(SCORES), "YDESC": b.tensor(SCORES)}
    statistics = b.tensor(ROWS, "FLOAT")
    return b.graph(b.operation("SOFTMAX", **tensors, STATS_DESC=statistics, STATS_LOG2=True))


@case
def rearranging(b):
    turned = b.tensor([4, 32, 64], IS_VIRTUAL=True, STRIDES=[2048, 1, 32])
    part = b.tensor([4, 8, 64], IS_VIRTUAL=True, STRIDES=[2048, 2, 32])
    bounds = {"START_INDICES": [0, 8, 0], "LIMIT_INDICES": [4, 24, 64], "STRIDES": [1, 2, 1]}
    logical = ("RESHAPE_MODE", "RESHAPE_LOGICAL")
    return b.graph(
        b.operation("TRANSPOSE", XDESC=b.tensor([4, 64, 32]), YDESC=turned, PERMUTATION=[0, 2, 1]),
        b.operation("SLICE", XDESC=turned, YDESC=part, **bounds),
        b.operation("RESHAPE", XDESC=part, YDESC=b.tensor([4, 16, 32]), MODE=logical),
    )


@case
def experts_backward(b):
    return b.graph(
        b.operation(
            "MOE_GROUPED_MATMUL_BWD",
            MATH_PREC=FLOAT,
            TOKEN_DESC=b.tensor([1, 256, 64]),
            DOUTPUT_DESC=b.tensor([1, 256, 128]),
            FIRST_TOKEN_OFFSET_DESC=b.tensor([4, 1, 1], "INT32"),
            DWEIGHT_DESC=b.tensor([4, 64, 128]),
        )
    )


def rope(b, kind, *tensors, **attributes):
    angles = b.tensor([128, 1, 1, attributes.get("ROPE_DIM", 64)], "FLOAT")
    return b.graph(b.operation(kind, **heads(b, *tensors), FREQSDESC=angles, **attributes))


@case
def rope_forward(b):
    rope(b, "ROPE_FWD", "XDESC", "YDESC")
    return rope(b, "ROPE_FWD", "XDESC", "YDESC", OUTPUT_SCALE=("FLOAT", 0.5), ROPE_DIM=32)


@case
def rope_backward(b):
    return rope(b, "ROPE_BWD", "DYDESC", "DXDESC", OUTPUT_SCALE=("FLOAT", 0.5), ROPE_DIM=32)


def summing(b):
    return b.make(
        "REDUCTION", OPERATOR=("REDUCTION_OPERATOR_TYPE", "REDUCE_TENSOR_ADD"), COMP_TYPE=FLOAT
    )


@case
def grouped_reduction(b):
    return b.graph(
        b.operation(
            "REDUCTION",
            DESC=summing(b),
            XDESC=b.tensor([1, 256, 64]),
            YDESC=b.tensor([4, 1, 64], "FLOAT"),
            GROUP_OFFSET_DESC=b.tensor([4, 1, 1], "INT32"),
        )
    )


def custom_reduction(b, outputs):
    first = b.last_uid + 1
    steps = []
    for _ in range(outputs):
        left, right, result = (b.virtual([1, 1, 1]) for _ in range(3))
        steps.append(b.pointwise("MAX", XDESC=left, BDESC=right, YDESC=result))
    identity = ctypes.c_float(-math.inf)
    results = [b.virtual([4, 64, 1]) for _ in range(outputs)]
    return b.graph(
        b.operation(
            "REDUCTION",
            XDESC=[b.tensor([4, 64, 32], "FLOAT") for _ in range(outputs)],
            YDESC=results,
            DESC=summing(b),
            DIMS=[2],
            SUBGRAPH=b.graph(*steps),
            SUBGRAPH_LHS_UIDS=[first + 3 * i for i in range(outputs)],
            SUBGRAPH_RHS_UIDS=[first + 3 * i + 1 for i in range(outputs)],
            SUBGRAPH_OUTPUT_UIDS=[first + 3 * i + 2 for i in range(outputs)],
            SUBGRAPH_COMPUTE_TYPES=("DATA_TYPE", ["DATA_FLOAT"] * outputs),
            IDENTITY_VALUE_TYPES=("DATA_TYPE", ["DATA_FLOAT"] * outputs),
            IDENTITY_VALUES=("VOID_PTR", [ctypes.addressof(identity)] * outputs),
        ),
        b.pointwise("ADD", XDESC=results[0], BDESC=results[-1], YDESC=b.tensor([4, 64, 1])),
    )


@case
def single_custom_reduction(b):
    return custom_reduction(b, 1)


@case
def double_custom_reduction(b):
    return custom_reduction(b, 2)


@case
def constants(b):
    for data_type, value in [
        ("FLOAT", ctypes.c_float(0.1)),
        ("FLOAT", ctypes.c_float(math.nan)),
        ("DOUBLE", ctypes.c_double(0.1)),
        ("HALF", ctypes.c_uint16(0x3555)),
        ("BFLOAT16", ctypes.c_uint16(0x3EAB)),
        ("BOOLEAN", ctypes.c_bool(True)),
        ("INT32", ctypes.c_int32(-7)),
        ("INT64", ctypes.c_int64(2**60 + 1)),
    ]:
        graph = scaled_matmul(b, b.constant(3, data_type, value))
    return graph


@case
def new_types(b):
    scaled_matmul(b, b.tensor([4, 64, 64], "BYTE_BOOLEAN"))
    return scaled_matmul(b, b.tensor([4, 64, 64], "FP8_E5M3"), "FLOOR_MOD")


@case
def overridable_shapes(b):
    return b.graph(matmul(b, b.tensor([4, 64, 64])), IS_OVERRIDE_SHAPE_ENABLED=True)


def convolution(b, **attributes):
    window = b.make(
        "CONVOLUTION",
        COMP_TYPE=FLOAT,
        CONV_MODE=("CONVOLUTION_MODE", "CROSS_CORRELATION"),
        SPATIAL_DIMS=2,
        PRE_PADDINGS=[0, 0],
        POST_PADDINGS=[0, 0],
        FILTER_STRIDES=[1, 1],
        DILATIONS=[1, 1],
    )
    tensors = {
        "X": b.tensor([2, 8, 4, 4]),
        "W": b.tensor([8, 8, 1, 1]),
        "Y": b.tensor([2, 8, 4, 4]),
    }
    return b.graph(b.operation("CONVOLUTION_FORWARD", CONV_DESC=window, **tensors), **attributes)


@case
def executed_convolution(b):
    b.execute(convolution(b), GLOBAL_INDEX=0, SHARED_MEMORY_LIMIT=("INT32", 200000))


if __name__ == "__main__":
    for name in sys.argv[2:] or CASES:
        CASES[name](Backend(sys.argv[1]))
