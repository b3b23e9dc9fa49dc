"""The reference of each graph operation, on the host, against formulas in NumPy."""

import math
import re
import subprocess

import numpy as np
import pytest

from reference import attention_backward, attention_forward, node, reference_tool, rounded
from support import CORPUS, DATA, INPUTS, ROOT

erf = np.vectorize(math.erf)
CURVES = {
    "RELU": (lambda x: np.where(x > 0, np.minimum(x, 1.5), x / 4), "upperClip lowerClipSlope"),
    "TANH": (np.tanh, ""),
    "SIGMOID": (lambda x: 1 / (1 + np.exp(-x)), ""),
    "ELU": (lambda x: np.where(x > 0, x, 1.5 * np.expm1(x)), "alpha"),
    "SOFTPLUS": (lambda x: np.log1p(np.exp(1.5 * x)) / 1.5, "beta"),
    "SWISH": (lambda x: x / (1 + np.exp(-1.5 * x)), "beta"),
    "GELU": (lambda x: x / 2 * (1 + erf(x / 2**0.5)), ""),
    "GELU_APPROX_TANH": (
        lambda x: x / 2 * (1 + np.tanh((2 / math.pi) ** 0.5 * (x + 0.044715 * x**3))),
        "",
    ),
}


@pytest.mark.parametrize("name", CURVES)
def test_activations_and_their_derivatives(g, normal, name):
    curve, names = CURVES[name]
    parameters = dict(zip(names.split(), (1.5, 0.25), strict=False))
    x, dy = g.input(2 * normal(3, 50)), g.input(normal(3, 50))
    y = g.pointwise(f"{name}_FWD", x, y=g.tensor(x.dims), **parameters)
    dx = g.pointwise(f"{name}_BWD", x, dy, g.tensor(x.dims), **parameters)
    near = [curve(x.data + step * 1e-4) for step in (-2, -1, 1, 2)]
    slope = (near[0] - 8 * near[1] + 8 * near[2] - near[3]) / 12e-4
    g.check({y: curve(x.data), dx: dy.data * slope})


def test_other_pointwise_modes(g, normal):
    x, b = g.input(abs(normal(2, 5, 7)) + 0.1, order=(2, 0, 1)), g.input(normal(5, 1))
    unary = "ABS CEIL FLOOR COS SIN TAN EXP LOG SQRT RECIPROCAL"
    formulas = {mode: getattr(np, mode.lower()) for mode in unary.split()}
    formulas |= {"NEG": np.negative, "RSQRT": lambda x: x**-0.5, "ERF": erf}
    expected = {g.pointwise(m, x, y=g.tensor(x.dims)): f(x.data) for m, f in formulas.items()}
    formulas = {"ADD": np.add, "SUB": np.subtract, "MUL": np.multiply, "DIV": np.divide}
    formulas |= {"MAX": np.maximum, "MIN": np.minimum, "MOD": np.fmod, "FLOOR_MOD": np.mod}
    formulas |= {"POW": np.power, "ATAN2": np.arctan2, "ADD_SQUARE": lambda x, b: x + b * b}
    for mode, formula in formulas.items():
        y = g.pointwise(mode, x, b, g.tensor(x.dims), alpha1=2, alpha2=0.5)
        expected[y] = formula(2 * x.data, b.data / 2)
    g.check(expected)


def test_comparisons_and_logic(g):
    x, b = g.input([[-1], [0], [2]]), g.input([[-1, 0, 2]])
    formulas = {"CMP_EQ": np.equal, "CMP_NEQ": np.not_equal, "CMP_GT": np.greater}
    formulas |= {"CMP_GE": np.greater_equal, "CMP_LT": np.less, "CMP_LE": np.less_equal}
    formulas |= {"LOGICAL_AND": np.logical_and, "LOGICAL_OR": np.logical_or}
    expected = {
        g.pointwise(mode, x, b, g.tensor([3, 3])): 1.0 * formula(x.data, b.data)
        for mode, formula in formulas.items()
    }
    g.check(expected | {g.pointwise("LOGICAL_NOT", x, y=g.tensor([3, 1])): 1.0 * (x.data == 0)})


@pytest.mark.parametrize("kind", ["DOUBLE", "FLOAT", "HALF", "BFLOAT16", "FP8_E4M3", "INT8"])
def test_matmul_with_grouped_heads_in_each_type(g, normal, kind):
    a = g.input(4 * normal(2, 6, 9, 40), kind, (2, 0, 1, 3))
    b = g.input(4 * normal(1, 2, 40, 11), kind, (0, 1, 3, 2))
    compute = {"DOUBLE": "DOUBLE", "INT8": "INT32"}.get(kind, "FLOAT")
    c = g.matmul(a, b, g.tensor([2, 6, 9, 11], compute), compute)
    g.check({c: a.data @ b.data.repeat(3, 1)}, scratch=256)


def test_matmul_overrides_leave_the_padding_undefined(g, normal):
    a, b = g.input(normal(2, 5, 6)), g.input(normal(2, 6, 4))
    a.data[0, :, 3:] = np.nan
    m, n, k = (g.input(np.reshape(s, (2, 1, 1)), "INT32") for s in ([5, 2], [1, 4], [3, 6]))
    c = g.matmul(a, b, g.tensor([2, 5, 4]), mOverride=m, nOverride=n, kOverride=k)
    expected = np.full(c.dims, np.nan)
    expected[0, :, :1] = a.data[0, :, :3] @ b.data[0, :3, :1]
    expected[1, :2] = a.data[1, :2] @ b.data[1]
    g.check({c: expected})


def convolve(x, w, pad, stride, dilation):
    padded = np.pad(x, [(0, 0), (0, 0), *zip(pad, pad, strict=True)])
    reach = [(taps - 1) * d + 1 for taps, d in zip(w.shape[2:], dilation, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(padded, reach, range(2, x.ndim))
    windows = windows[(..., *(slice(None, None, step) for step in stride + dilation))]
    groups, places = x.shape[1] // w.shape[1], windows.shape[2 : x.ndim]
    windows = windows.reshape(len(x), groups, w.shape[1], math.prod(places), -1)
    filters = w.reshape(groups, len(w) // groups, w.shape[1], -1)
    return np.einsum("ngcpt,gkct->ngkp", windows, filters).reshape(len(x), len(w), *places)


def gradient(function, like, dy):
    """Of a linear function, one element at a time."""
    units = np.eye(like.size).reshape(-1, *like.shape)
    return np.reshape([(function(unit) * dy).sum() for unit in units], like.shape)


@pytest.mark.parametrize("direction", ["FORWARD", "BACKWARD_DATA", "BACKWARD_FILTER"])
@pytest.mark.parametrize(
    "image, taps, geometry, flips",
    [
        ((2, 3, 7, 6), (4, 3, 3, 3), ([1, 1], [1, 1], [1, 1]), False),
        ((2, 4, 9, 8), (6, 2, 3, 2), ([2, 0], [2, 3], [2, 1]), True),
        ((1, 3, 4, 5, 6), (3, 1, 2, 1, 3), ([1, 0, 3], [1, 2, 2], [2, 1, 1]), False),
    ],
)
def test_convolutions(g, normal, direction, image, taps, geometry, flips):
    def forward(x, w):
        return convolve(x, np.flip(w, range(2, w.ndim)) if flips else w, *geometry)

    x, w = g.input(normal(*image), order=(0, *range(2, len(image)), 1)), g.input(normal(*taps))
    y = g.input(normal(*forward(x.data, w.data).shape))
    mode = "CUDNN_CONVOLUTION" if flips else "CUDNN_CROSS_CORRELATION"
    g.convolution(direction, x, w, y, *geometry, mode=mode, alpha=2, beta=0.5)
    if direction == "FORWARD":
        output, sums = y, forward(x.data, w.data)
    elif direction == "BACKWARD_DATA":
        output, sums = x, gradient(lambda unit: forward(unit, w.data), x.data, y.data)
    else:
        output, sums = w, gradient(lambda unit: forward(x.data, unit), w.data, y.data)
    g.check({output: 2 * sums + output.data / 2})


@pytest.mark.parametrize("direction", ["FORWARD", "BACKWARD_DATA", "BACKWARD_FILTER"])
def test_a_convolution_demands_all_that_it_reads(g, normal, direction):
    tensors = [g.input(normal(*dims)) for dims in ((2, 4, 9, 8), (6, 2, 3, 2), (2, 6, 5, 3))]
    at = {"BACKWARD_DATA": 0, "BACKWARD_FILTER": 1, "FORWARD": 2}[direction]
    operands = [t if i == at else g.pointwise("NEG", t) for i, t in enumerate(tensors)]
    g.convolution(direction, *operands, [2, 0], [2, 3], [2, 1])
    whole, sliced = (g.evaluate(scratch=size)[tensors[at]] for size in (1 << 20, 4096))
    np.testing.assert_array_equal(sliced, whole)


def test_vectorised_int8_convolution(g, normal):
    def in_lanes(numbers):
        n, c, h, w = numbers.shape
        memory = numbers.reshape(n, c // 4, 4, h, w).transpose(0, 1, 3, 4, 2)
        return g.tensor([n, c // 4, h, w], "INT8", data=memory, vectCount=4, vectDim=1)

    x, w = np.rint(9 * normal(2, 8, 5, 5)), np.rint(9 * normal(4, 8, 3, 3))
    y, geometry = g.tensor([2, 4, 3, 3], "INT32"), ([0, 0], [1, 1], [1, 1])
    g.convolution("FORWARD", in_lanes(x), in_lanes(w), y, *geometry, mathPrec="CUDNN_DATA_INT32")
    g.check({y: convolve(x, w, *geometry)})


def test_reductions(g, normal):
    x = g.input(normal(6, 4, 131))
    grouped = x.data.reshape(2, 3, 4, 131)
    formulas = {"ADD": np.sum, "MIN": np.min, "MAX": np.max, "AVG": np.mean}
    formulas |= {"AMAX": lambda x, axes: abs(x).max(axes), "NORM1": lambda x, a: abs(x).sum(a)}
    formulas |= {"NORM2": lambda x, axes: (x * x).sum(axes) ** 0.5}
    expected = {
        g.reduce(mode, x, g.tensor([2, 4, 1])): formula(grouped, (1, 3))[..., None]
        for mode, formula in formulas.items()
    }
    g.check(expected | {g.reduce("MUL", x, g.tensor([1, 4, 131])): x.data.prod(0)[None]})


def test_moving_data(g, normal):
    source = g.input(normal(4, 6, 5))
    x, numbers = g.pointwise("NEG", source), -source.data
    shapes = [3, 8, 5], [5, 24, 1], [5, 4, 6], [2, 2, 5], [4, 12, 5]
    logical, view, turned, part, joined = (
        g.tensor(dims, order=(1, 0, 2) if dims == shapes[1] else None) for dims in shapes
    )
    g.add("RESHAPE", X=x, Y=logical, mode="CUDNN_RESHAPE_LOGICAL")
    g.add("RESHAPE", X=x, Y=view)
    g.add("TRANSPOSE", X=x, Y=turned, permutation=[2, 0, 1])
    g.add("SLICE", X=x, Y=part, startIndices=[1, 0, 0], limitIndices=[3, 6, 5], strides=[1, 3, 1])
    g.add("CONCAT", inputDescs=[x, source], outputDesc=joined, axis=1, inplaceIndex=-1)
    expected = {logical: numbers.reshape(3, 8, 5), view: numbers.reshape(24, 5).T[..., None]}
    expected |= {turned: numbers.transpose(2, 0, 1), part: numbers[1:3, ::3]}
    g.check(expected | {joined: np.concatenate([numbers, source.data], 1)}, scratch=256)


@pytest.mark.parametrize("mode", ["MAXPOOL", "AVGPOOL_INCLUDE_PADDING", "AVGPOOL_EXCLUDE_PADDING"])
def test_pooling_forward_and_backward(g, normal, mode):
    # Most windows of the maximum have a tie.
    x = g.input(np.rint(normal(2, 3, 7, 8)) if mode == "MAXPOOL" else normal(2, 3, 7, 8))
    dy = g.input(normal(2, 3, 4, 3))
    y, dx = g.tensor(dy.dims), g.tensor(x.dims)
    indexes = g.tensor(dy.dims, "INT32") if mode == "MAXPOOL" else None
    g.pooling("FWD", mode, X=x, Y=y, Idx=indexes)
    g.pooling("BWD", mode, dY=dy, dX=dx, Idx=indexes)
    padded = np.pad(x.data, [(0, 0), (0, 0), (1, 1), (0, 0)], constant_values=np.nan)
    pooled, positions, spread = np.zeros(y.dims), np.zeros(y.dims), np.zeros(padded.shape)
    for n, c, i, j in np.ndindex(y.dims):
        place = np.s_[n, c, 2 * i : 2 * i + 3, 3 * j : 3 * j + 2]
        window = padded[place]
        positions[n, c, i, j] = np.nanargmax(window)
        shares = np.full((3, 2), 1 / (6 if "INCLUDE" in mode else np.isfinite(window).sum()))
        shares = np.eye(6)[np.nanargmax(window)].reshape(3, 2) if indexes else shares
        pooled[n, c, i, j] = np.nansum(shares * window)
        spread[place] += shares * dy.data[n, c, i, j]
    g.check({y: pooled, dx: spread[:, :, 1:-1]} | ({indexes: positions} if indexes else {}))


def max_pooling_without_indexes(g, numbers, dy, shift=0):
    """Gives dx and what it should hold, if every window has a single maximum."""
    padded = np.pad(numbers, [(0, 0), (0, 0), (1, 1), (0, 0)], constant_values=-np.inf)
    maxima, spread = np.zeros(dy.shape), np.zeros(padded.shape)
    for n, c, i, j in np.ndindex(dy.shape):
        place = np.s_[n, c, 2 * i : 2 * i + 3, 3 * j : 3 * j + 2]
        maxima[n, c, i, j] = padded[place].max()
        spread[place] += (padded[place] == maxima[n, c, i, j]) * dy[n, c, i, j]
    dx = g.tensor(numbers.shape)
    g.pooling(
        "BWD", "MAXPOOL", X=g.input(numbers), Y=g.input(maxima + shift), dY=g.input(dy), dX=dx
    )
    return dx, spread[:, :, 1:-1]


def test_backward_max_pooling_finds_the_maxima_without_indexes(g, normal):
    x, dy = (rounded(normal(2, 3, *image), "FLOAT") for image in ((7, 8), (4, 3)))
    dx, spread = max_pooling_without_indexes(g, x, dy)
    g.check({dx: spread})


def test_each_of_equal_maxima_may_get_the_gradient_but_no_more(g):
    dx, to_all = max_pooling_without_indexes(g, np.ones((1, 1, 7, 8)), np.ones((1, 1, 4, 3)))
    to_one = np.zeros(dx.dims)
    to_one[..., ::2, ::3] = 1
    wrong = [g.compare({dx: numbers})[dx]["wrong"] for numbers in (to_all, to_one, 2 * to_all)]
    assert wrong == [0, 0, np.count_nonzero(to_all)]


def test_gradient_is_undefined_where_y_is_not_the_maximum(g, normal):
    x, dy = (rounded(normal(1, 1, *image), "FLOAT") for image in ((7, 8), (4, 3)))
    dx, _ = max_pooling_without_indexes(g, x, dy, shift=1)
    in_no_window = [False, False, True] * 2 + [False, False]
    assert (np.isfinite(g.evaluate()[dx][0]) == in_no_window).all()


@pytest.mark.parametrize("rotated", [8, 4])
def test_rope_multiplies_pairs_of_features_as_complex_numbers(g, normal, rotated):
    x, half = g.input(normal(2, 3, 5, 8)), rotated // 2
    angles = g.input(np.tile(3 * normal(6, 1, 1, half), 2))
    y, dx = g.tensor(x.dims), g.tensor(x.dims)
    settings = {"freqs": angles, "output_scale": 0.5, "rope_dim": rotated % 8}
    g.add("ROPE_FWD", X=x, Y=y, **settings)
    g.add("ROPE_BWD", DY=x, DX=dx, **settings)
    kept, low, high = np.split(x.data, [8 - rotated, 8 - half], 3)

    def turned(sign):
        pairs = (low + 1j * high) * np.exp(sign * 1j * angles.data[:5, 0, 0, :half])
        return np.concatenate([kept, pairs.real, pairs.imag], 3) / 2

    g.check({y: turned(1), dx: turned(-1)})


NORMS = {"BATCH": (0, 2, 3), "INSTANCE": (2, 3), "LAYER": (1, 2, 3), "RMS": (1, 2, 3)}


def normalized(x, name):
    mean = x.mean(NORMS[name], keepdims=True) * (name != "RMS")
    inverse = (((x - mean) ** 2).mean(NORMS[name], keepdims=True) + 0.125) ** -0.5
    return (x - mean) * inverse, mean, inverse


@pytest.mark.parametrize("trains", [True, False])
@pytest.mark.parametrize("name", NORMS)
def test_norms(g, normal, name, trains):
    x = g.input(normal(3, 4, 2, 5) + 1)
    dims = (1, 4, 2, 5) if name in ("LAYER", "RMS") else (1, 4, 1, 1)
    scale, bias, y = g.input(normal(*dims)), g.input(normal(*dims)), g.tensor(x.dims)
    unit, mean, inverse = normalized(x.data, name)
    expected, more = {}, {}
    if trains or name == "BATCH":
        more = {"InvVariance": g.input(inverse, "DOUBLE")}
        more |= {} if name == "RMS" else {"Mean": g.input(mean, "DOUBLE")}
        expected = {tensor: tensor.data for tensor in more.values() if trains}
    if trains and name == "BATCH":
        more |= {"expavgfactorDesc": g.scalar(0.25)}
        for key, latest in ("Mean", mean), ("Var", x.data.var((0, 2, 3), ddof=1, keepdims=True)):
            old, new = g.input(normal(*dims)), g.tensor(dims)
            more |= {f"InRunning{key}": old, f"OutRunning{key}": new}
            expected[new] = 0.75 * old.data + 0.25 * latest
    more |= {"mode": f"CUDNN_{name}_NORM", "fmode": int(trains), "epsilonDesc": g.scalar(0.125)}
    g.add("NORM_FORWARD", X=x, Y=y, Scale=scale, Bias=bias, **more)
    g.check(expected | {y: unit * scale.data + bias.data})


def norm_gradient(x, dy, name):
    """The derivative by a step along the imaginary axis, which is exact in double."""
    return gradient(lambda unit: normalized(x + 1e-30j * unit, name)[0].imag / 1e-30, x, dy)


@pytest.mark.parametrize("name", NORMS)
def test_norm_gradients(g, normal, name):
    x, dy = g.input(normal(3, 4, 2, 5) + 1), g.input(normal(3, 4, 2, 5))
    axes = (0,) if name in ("LAYER", "RMS") else (0, 2, 3)
    scale = g.input(x.data.sum(axes, keepdims=True))
    unit, mean, inverse = normalized(x.data, name)
    dx, d_scale, d_bias = g.tensor(x.dims), g.tensor(scale.dims), g.tensor(scale.dims)
    saved = {"Mean": g.input(mean, "DOUBLE"), "InvVariance": g.input(inverse, "DOUBLE")}
    saved |= {"mode": f"CUDNN_{name}_NORM"}
    g.add("NORM_BACKWARD", X=x, DY=dy, DX=dx, Scale=scale, DScale=d_scale, DBias=d_bias, **saved)
    sums = {d_scale: dy.data * unit, d_bias: dy.data}
    sums = {tensor: terms.sum(axes, keepdims=True) for tensor, terms in sums.items()}
    g.check(sums | {dx: norm_gradient(x.data, dy.data * scale.data, name)})


def test_the_parts_of_a_fused_batch_norm_make_a_batch_norm(g, normal):
    x, dy, dims = g.input(normal(3, 4, 2, 5) + 1), g.input(normal(3, 4, 2, 5)), (1, 4, 1, 1)
    scale, bias = g.input(normal(*dims)), g.input(normal(*dims))
    total, squares, mean, inverse, a, b, c, d, e, f, h = (g.virtual(dims) for _ in range(11))
    g.add("GEN_STATS", X=x, Sum=total, SqSum=squares)
    given = {"accumCntValTensor": g.scalar(30, kind="INT64"), "epsilonValTensor": g.scalar(0.125)}
    given |= {"ySum": total, "ySqSum": squares, "bnScale": scale, "bnBias": bias, "bnEqBias": b}
    g.add("BN_FINALIZE_STATISTICS", bnSavedMean=mean, bnSavedInvStd=inverse, bnEqScale=a, **given)
    given = {"BNmeanDesc": mean, "BNinvstdDesc": inverse, "BNscaleDesc": scale, "eqBiasDesc": e}
    given |= {"dGammaDesc": f, "dBetaDesc": h, "eqDyScaleDesc": c, "eqXScaleDesc": d}
    g.add("BN_BWD_WEIGHTS", xDesc=x, dyDesc=dy, **given)
    y = g.pointwise("ADD", g.pointwise("MUL", x, a), b, g.tensor(x.dims))
    dx = g.pointwise("ADD", g.pointwise("MUL", dy, c), g.pointwise("MUL", x, d))
    dx = g.pointwise("ADD", dx, e, g.tensor(x.dims))
    expected = {y: normalized(x.data, "BATCH")[0] * scale.data + bias.data}
    g.check(expected | {dx: norm_gradient(x.data, dy.data * scale.data, "BATCH")})


def test_grouped_matmul_of_block_scaled_weights(g, normal):
    tokens, d_y = g.input(normal(1, 10, 8), "HALF"), g.input(normal(1, 10, 3), "HALF")
    raw, scale = g.input(4 * normal(2, 8, 3), "INT8"), g.input(normal(2, 2, 3), "HALF")
    weights, y, d_w = g.virtual(raw.dims, "HALF"), g.tensor(d_y.dims), g.tensor(raw.dims)
    common = {"token": tokens, "firstTokenOffset": g.input([[[0]], [[3]], [[3]], [[7]]], "INT32")}
    g.add("BLOCK_SCALE_DEQUANTIZE", X=raw, scale=scale, Y=weights, block_size=[4, 1])
    g.add("MOE_GROUPED_MATMUL", weight=weights, output=y, **common)
    g.add("MOE_GROUPED_MATMUL_BWD", dOutput=d_y, dWeight=d_w, **common)
    own = np.eye(2)[[0] * 7 + [1] * 3]
    real = raw.data * scale.data.repeat(4, 1)
    expected = {y: np.einsum("te,btk,ekn->btn", own, tokens.data, real)}
    g.check(expected | {d_w: np.einsum("te,btk,btn->ekn", own, tokens.data, d_y.data)})


def attend(q, k, v, bias=0, sink=-np.inf):
    """With a scale of 1/4. Gives the output and the statistics."""
    k, v = (t.repeat(q.shape[1] // t.shape[1], 1) for t in (k, v))
    weights = np.exp(q @ k.swapaxes(2, 3) / 4 + bias)
    total = weights.sum(3, keepdims=True) + np.exp(sink)
    total = np.where(total == 0, np.nan, total)
    with np.errstate(invalid="ignore"):
        return weights / total @ v, np.log(total)


def mask(seen):
    return np.where(seen, 0, -np.inf)


def heads(g, normal, queries=5, keys=7):
    shapes = (2, 4, queries, 4), (2, 2, keys, 4), (2, 2, keys, 3)
    return [g.input(normal(*dims), "HALF") for dims in shapes]


def test_attention_of_many_operations(g, normal):
    q, k, v = heads(g, normal, 70, 70)
    outputs = attention_forward(g, q, k, v, 0.25, causal=True)
    expected = attend(q.data, k.data, v.data, mask(np.tri(70)))
    g.check(dict(zip(outputs, expected, strict=True)))


@pytest.mark.parametrize("single", [False, True])
def test_attention_backward(g, normal, single):
    q, k, v = inputs = heads(g, normal)
    bias = 0 if single else mask(np.tri(5, 7))
    o, stats = (g.input(t, "DOUBLE") for t in attend(q.data, k.data, v.data, bias))
    d_o = g.input(normal(*o.dims), "HALF")
    if single:
        outputs = [g.tensor(t.dims, "HALF") for t in inputs]
        named = dict(zip(("dQDesc", "dKDesc", "dVDesc"), outputs, strict=True))
        g.add(
            "SDPA_BWD", Q=q, K=k, V=v, O=o, dODesc=d_o, stats=stats, scale=g.scalar(0.25), **named
        )
    else:
        outputs = attention_backward(g, q, k, v, o, d_o, stats, 0.25, causal=True)

    def slope(moved):
        def along(unit):
            return attend(*(t.data + 1e-30j * unit if t is moved else t.data for t in inputs), bias)

        return gradient(lambda unit: along(unit)[0].imag / 1e-30, moved.data, d_o.data)

    g.check(dict(zip(outputs, map(slope, inputs), strict=True)))


def test_single_attention_with_a_window_a_sink_and_lengths(g, normal):
    q, k, v = heads(g, normal)
    queries, keys = (g.input(np.reshape(n, (2, 1, 1, 1)), "INT32") for n in ([5, 3], [7, 4]))
    sink, o, stats = g.input(normal(1, 4, 1, 1)), g.tensor([2, 4, 5, 3]), g.tensor([2, 4, 5, 1])
    scores, causal, window = (g.virtual([2, 4, 5, 7]) for _ in range(3))
    band = {"B": g.scalar(-math.inf), "seqLenQDesc": queries, "seqLenKVDesc": keys}
    left = {"leftBoundDesc": g.scalar(2, kind="INT32"), "comparisonMode": "CUDNN_POINTWISE_CMP_GT"}
    masks = [
        node(
            "DIAGONAL_BAND_MASK",
            X=scores,
            Y=causal,
            comparisonMode="CUDNN_POINTWISE_CMP_GE",
            **band,
        ),
        node("DIAGONAL_BAND_MASK", X=causal, Y=window, **band, **left),
    ]
    nested = {"subgraph": {"tensors": [scores.json()], "nodes": masks}}
    nested |= {"subgraphInputUid": scores.uid, "subgraphOutputUid": window.uid}
    nested |= {"softmax": node("SOFTMAX", statsDesc=stats, sinkDesc=sink)}
    g.add(
        "SDPA_FWD",
        Q=q,
        K=k,
        V=v,
        O=o,
        scale=g.scalar(0.25),
        seqLenQ=queries,
        seqLenKV=keys,
        **nested,
    )
    row, column = np.indices((5, 7))
    behind = row + keys.data - queries.data - column
    seen = (behind >= 0) & (behind < 2) & (row < queries.data)
    output, log_sum = attend(q.data, k.data, v.data, mask(seen), sink.data)
    is_inside = row[:, :1] < queries.data
    g.check({o: np.where(is_inside, output, np.nan), stats: np.where(is_inside, log_sum, np.nan)})


def test_ragged_queries_and_paged_keys(g, normal):
    lengths, keys = [2, 5], np.reshape([6, 3], (2, 1, 1, 1))
    packed = g.input(normal(7, 4, 4), "HALF").data
    g.tensors.clear()
    offsets = g.input(np.reshape([0, 32, 112], (3, 1, 1, 1)), "INT32")
    q = g.tensor([2, 4, 5, 4], "HALF", (0, 2, 1, 3), packed, isRagged=[offsets.json()])
    k, v = g.input(normal(5, 2, 2, 4), "HALF"), g.input(normal(5, 2, 2, 3), "HALF")
    pages = np.array([[4, 0, 2], [1, 3, -9]])
    table, o = g.input(pages.reshape(2, 1, 3, 1), "INT32"), g.tensor([2, 4, 5, 3])
    given = {"seqLenQ": g.input(np.reshape(lengths, keys.shape), "INT32")}
    given |= {"seqLenKV": g.input(keys, "INT32"), "pageTableK": table, "pageTableV": table}
    loaded = g.tensor([2, 2, 4, 6], "HALF")
    g.add("SDPA_FWD", Q=q, K=k, V=v, O=o, scale=g.scalar(0.25), **given)
    g.add("PAGED_CACHE_LOAD", container=k, sequence=given["seqLenKV"], pageTable=table, Y=loaded)
    padded = np.zeros((2, 5, 4, 4))
    padded[0, :2], padded[1] = packed[:2], packed[2:]
    k, v = (t.data[pages % 5].swapaxes(1, 2).reshape(2, 2, 6, -1) for t in (k, v))
    expected = attend(padded.swapaxes(1, 2), k, v, mask(np.arange(6) < keys))[0]
    expected[0, :, 2:] = k[1, :, 4:] = np.nan
    g.check({o: expected, loaded: k.swapaxes(2, 3)})


def test_shapes_that_do_not_fit_get_a_reason(g, normal):
    g.matmul(g.input(normal(1, 3, 4)), g.input(normal(1, 5, 2)), g.tensor([1, 3, 2]))
    assert g.write()["reason"] == "the shapes of its tensors do not fit together"


def test_a_graph_with_a_circle_gets_a_reason(g):
    first = g.virtual([4])
    g.pointwise("NEG", g.pointwise("NEG", first), y=first)
    g.pointwise("NEG", first, y=g.tensor([4]))
    assert "no operation computes" in g.write()["reason"]


def test_a_logged_legacy_convolution(tmp_path):
    log = DATA / "odd_pointer.log"
    call = next(c for c in reference_tool(log) if c["kind"] == "convolution_forward")
    x, w, y = call["tensors"]
    for tensor in x, w:
        np.ones(tensor["bytes"] // 2, np.float16).tofile(tmp_path / f"{tensor['buffer']}.before")
    reference_tool(log, call["call"], tmp_path, "host")
    stored = np.fromfile(tmp_path / f"{y['buffer']}.after", np.float16)
    assert stored.max() == math.prod(w["dims"][1:])


def test_every_graph_and_convolution_of_the_corpus_has_a_reference():
    logs = [*CORPUS.glob("graphs/*"), *CORPUS.glob("h200/*"), *INPUTS.glob("models/*/")]
    calls = [c for log in logs for c in reference_tool(log) if c["graph"] or "conv" in c["kind"]]
    assert len(calls) > 500
    assert {call["reason"] for call in calls if "reason" in call} == {
        "the reference does not compute with complex64 numbers",
        "its statistics include those of other GPUs",
    }


def test_the_evaluator_compiles_as_one_file_with_only_some_operations(tmp_path):
    names = "program.h numbers.h elements.h step.h product.h matmul.h comparison.h evaluate.h"
    names += " demand.h demand.c evaluate.c host.c"
    paths = ["generator.h", *(f"reference/{name}" for name in names.split())]
    text = "".join((ROOT / "kernels" / path).read_text() for path in paths)
    text = re.sub(r'(?m)^#(pragma once|include ").*', "", text)
    main = """
        int main(void) {
            #define TWO_BY_TWO {2, {2, 2, 1, 1, 1, 1, 1, 1}}
            const RefTensor tensors[] = {{0, REF_FLOAT, TWO_BY_TWO, {2, 1}},
                                         {1, REF_FLOAT, TWO_BY_TWO, {2, 1}}};
            const RefValue values[] = {
                {REF_NOTHING},
                {REF_BUFFER, TWO_BY_TWO, REF_FLOAT},
                {REF_MATMUL, TWO_BY_TWO, REF_FLOAT, {1, 1}, {REF_TF32, REF_FLOAT}}};
            const RefProgram program = {tensors, values, &(RefOutput){2, 1}, 2, 3, 1};
            float a[] = {1, 2, 3, 4}, square[] = {7, 10, 16, 22};
            char *buffers[] = {(char *)a, (char *)square};
            RefNumber scratch[2];
            RefRun run = {&ref_host, NULL, buffers, buffers, scratch, sizeof scratch};
            RefComparison result;
            ref_compare(&program, &run, &result);
            return (int)(10 * result.wrong + result.worst.position);
        }"""
    source = tmp_path / "pasted.c"
    source.write_text("#define REF_OPERATIONS(X) X(MATMUL, matmul)\n" + text + main)
    subprocess.run(["cc", "-std=c11", source, "-o", tmp_path / "pasted", "-lm"], check=True)
    assert subprocess.run([tmp_path / "pasted"]).returncode == 12
