"""The reference's error bounds, against simulations of what GPU kernels do in low precision."""

import numpy as np
import pytest

from reference import attention_backward, attention_forward, rounded

SAME = [1, 1], [1, 1], [1, 1]


def assert_accepted(results):
    for found in results.values():
        assert (found["wrong"], found["compared"]) == (0, found["elements"]), found


def tensor_core_product(a, b, digits=24):
    """Adds 8 terms at a time, and truncates the sum."""
    total = 0
    for k in range(0, a.shape[-1], 8):
        total = total + a[..., k : k + 8] @ b[..., k : k + 8, :]
        unit = 2.0 ** (np.frexp(total)[1] - digits)
        total = np.trunc(total / unit) * unit
    return total


def operands(normal, data, terms):
    a, b = normal(1, 6, terms), normal(1, terms, 5)
    halves = np.where(np.arange(terms) < terms // 2, 1, -1)
    return {
        "normal": (a, b),
        "constant": (0 * a + 0.7, 0 * b + 1.3),
        "large mean": (a / 8 + 3, b / 8 + 3),
        "cancelling halves": (abs(a) * halves, abs(b)),
        "tiny": (a * 1e-4, b * 1e-3),
    }[data]


@pytest.mark.parametrize("data", ["normal", "constant", "large mean", "cancelling halves", "tiny"])
@pytest.mark.parametrize("kind", ["FLOAT", "HALF", "BFLOAT16", "FP8_E4M3"])
def test_products(g, normal, kind, data):
    a, b = (g.input(numbers, kind) for numbers in operands(normal, data, 4096))
    c = g.matmul(a, b, g.tensor([1, 6, 5], "FLOAT" if "8" in kind else kind))
    x, y = (rounded(t.data, "TF32") for t in (a, b))
    in_sequence = np.cumsum(a.data[..., None] * b.data[:, None], 2, np.float32)[:, :, -1]
    with_atomics = 0
    for k in range(0, 4096, 512):
        part = rounded(x[..., k : k + 512] @ y[:, k : k + 512], c.kind)
        with_atomics = rounded(with_atomics + part, c.kind)
    for result in tensor_core_product(x, y, 14 if "8" in kind else 24), in_sequence, with_atomics:
        assert_accepted(g.compare({c: result}))


@pytest.mark.parametrize("kind", ["FLOAT", "HALF"])
def test_small_integers_have_to_be_exact_unless_the_engine_transforms(g, normal, kind):
    x, w = (g.input(np.rint(normal(*dims)), kind) for dims in ((2, 16, 6, 6), (4, 16, 3, 3)))
    y = g.tensor([2, 4, 6, 6], kind)
    g.convolution("FORWARD", x, w, y, *SAME)
    assert not g.evaluate()[y][1].any()
    assert g.evaluate(notes=None)[y][1].all() and g.evaluate(notes="transforms")[y][1].all()


def test_long_sums_of_integers_are_exact_unless_the_engine_reduces_precision(g, normal):
    a, b = (g.input(np.sign(normal(*dims)), "BFLOAT16") for dims in ((1, 4, 2048), (1, 2048, 4)))
    c = g.matmul(a, b, g.tensor([1, 4, 4], "BFLOAT16"))
    assert not g.evaluate(notes="")[c][1].any()
    assert (g.evaluate(notes="reduces")[c][1] > 1).all()


@pytest.mark.parametrize("data", ["normal", "one large", "constant"])
def test_winograd_in_half(g, normal, data):
    """F(4x4, 3x3), made by interpolation at 0, 1, -1, 2, -2 and infinity."""
    image, taps = normal(1, 32, 6, 6), normal(8, 32, 3, 3)
    image[0, :, 0, 0] *= 100 if data == "one large" else 1
    x = g.input(0 * image + 0.7 if data == "constant" else image, "HALF")
    w, y = (
        g.input(0 * taps + 0.3 if data == "constant" else taps, "HALF"),
        g.tensor([1, 8, 4, 4], "HALF"),
    )
    g.convolution("FORWARD", x, w, y, [0, 0], [1, 1], [1, 1])

    def powers(count):
        return np.vstack([np.vander([0, 1, -1, 2, -2], count, True), np.eye(count)[-1]])

    scales = np.array([[4], [-6], [-6], [24], [24], [1]])
    of_image, of_filter = np.linalg.inv(powers(6)).T * scales, powers(3) / scales
    u = rounded(of_image @ x.data @ of_image.T, "HALF")
    v = rounded(of_filter @ w.data @ of_filter.T, "HALF")
    result = powers(4).T @ rounded((u * v).sum(1), "HALF") @ powers(4)
    assert_accepted(g.compare({y: result[None]}, notes=None))


def attention_inputs(g, normal, data, kind):
    q, k, v = (normal(1, 2, 96, 16) for _ in range(3))
    if data in ("low", "high"):
        q, k = q / 10, k / 10
        q[..., 0], k[..., 0] = 4, -100 if data == "low" else 100
    elif data == "dominant":
        q[..., 0], k[:, :, 5, 0] = 4, 30
    elif data == "equal":
        q, k, v = 0 * q + 0.7, 0 * k + 1.3, 0 * v + 0.9
    factor = {"scale 10": 10, "scale 100": 100}.get(data, 1)
    return [g.input(factor * numbers, kind) for numbers in (q, k, v)]


def exponential(products, subtrahend):
    """exp(products / 4 - subtrahend), as one fused multiply-add and a power of two."""
    factor = rounded(np.log2(np.e), "FLOAT")
    return 2 ** rounded(products * factor / 4 - rounded(subtrahend * factor, "FLOAT"), "FLOAT")


def flash_attention(q, k, v):
    products = np.where(np.tri(96), tensor_core_product(q.data, k.data.swapaxes(2, 3)), -np.inf)
    largest = products.max(3, keepdims=True) / 4
    weights = exponential(products, largest)
    total = weights.sum(3, np.float32, keepdims=True)
    output = tensor_core_product(rounded(weights, q.kind), v.data) / total
    return products, output, largest + np.log(total)


HARD = ["normal", "scale 10", "scale 100", "low", "high", "dominant", "equal"]


@pytest.mark.parametrize("kind", ["HALF", "BFLOAT16"])
@pytest.mark.parametrize("data", HARD)
def test_flash_attention(g, normal, data, kind):
    q, k, v = attention_inputs(g, normal, data, kind)
    outputs = attention_forward(g, q, k, v, 0.25, causal=True)
    results = g.compare(dict(zip(outputs, flash_attention(q, k, v)[1:], strict=True)))
    assert_accepted(results)
    assert results[outputs[0]]["vague"] < 0.1 * results[outputs[0]]["elements"]


@pytest.mark.parametrize("kind", ["HALF", "BFLOAT16"])
@pytest.mark.parametrize("data", HARD)
def test_flash_attention_backward(g, normal, data, kind):
    q, k, v = attention_inputs(g, normal, data, kind)
    products, output, log_sum = flash_attention(q, k, v)
    o, stats, d_o = g.input(output, kind), g.input(log_sum), g.input(normal(*q.dims), kind)
    outputs = attention_backward(g, q, k, v, o, d_o, stats, 0.25, causal=True)
    p = rounded(exponential(products, stats.data), kind)
    row_sum = (d_o.data * o.data).sum(3, np.float32, keepdims=True)
    d_s = rounded(p * (tensor_core_product(d_o.data, v.data.swapaxes(2, 3)) - row_sum) / 4, kind)
    pairs = (d_s, k), (d_s.swapaxes(2, 3), q), (p.swapaxes(2, 3), d_o)
    written = dict(zip(outputs, (tensor_core_product(a, b.data) for a, b in pairs), strict=True))
    assert_accepted(g.compare(written))
    written[outputs[0]][0, 1, 7, 3] = np.nan
    assert g.compare(written)[outputs[0]]["not_finite"] == 1


def test_dropout_allows_any_mask_and_still_checks_the_statistics(g, normal):
    q, k, v = attention_inputs(g, normal, "normal", "HALF")
    o, stats = attention_forward(g, q, k, v, 0.25, causal=True, dropout=0.5)
    products, _, log_sum = flash_attention(q, k, v)
    for kept in 0, 1, v.data[..., :1].swapaxes(2, 3) > 0:
        output = 2 * kept * exponential(products, log_sum) @ v.data
        assert_accepted(g.compare({o: output, stats: log_sum}))
    results = g.compare({o: output + 10, stats: log_sum + 0.001})
    assert all(found["wrong"] == found["elements"] for found in results.values())


@pytest.mark.parametrize("mean, spread", [(0, 1), (3.3, 0), (1000, 0.1), (30, 1), (0, 1e-6)])
def test_a_norm_that_subtracts_squares(g, normal, mean, spread):
    x, scale = g.input(mean + spread * normal(8, 768)), g.input(normal(1, 768))
    y, saved, inverse = g.tensor(x.dims), g.tensor([8, 1]), g.tensor([8, 1])
    given = {"mode": "CUDNN_LAYER_NORM", "fmode": 1, "epsilonDesc": g.scalar(1e-5, 2)}
    g.add("NORM_FORWARD", X=x, Y=y, Scale=scale, Mean=saved, InvVariance=inverse, **given)
    numbers = x.data.astype(np.float32)
    first, second = (np.cumsum(n, 1)[:, -1:] / np.float32(768) for n in (numbers, numbers**2))
    factor = (np.maximum(second - first**2, 0) + np.float32(1e-5)) ** -0.5
    result = (numbers * factor - first * factor) * scale.data
    assert_accepted(g.compare({y: result, saved: first, inverse: factor}))


def test_either_side_of_a_jump_is_right(g):
    a, b = g.input([[[0.1, -0.1], [0.2, 0.1]]]), g.input([[[0.3], [0.3]]])
    dy = g.input([[[5], [5]]])
    dx = g.pointwise("RELU_BWD", g.matmul(a, b), dy, g.tensor(dy.dims))
    for first, second, wrong in (0, 5, 0), (5, 5, 0), (5, 0, 1):
        assert g.compare({dx: np.array([[[first], [second]]])})[dx]["wrong"] == wrong


def test_whose_fault_an_infinity_is(g):
    x = g.input([100, 300, np.nan], "HALF")
    y = g.pointwise("MUL", x, x, g.tensor([3], "HALF"))
    found = g.compare({y: np.full(3, np.inf)})[y]
    assert [found[key] for key in ("not_finite", "overflowed", "undefined")] == [1, 1, 1]


def test_too_much_work_is_compared_in_tiles_with_the_edges(g, normal):
    a, b = g.input(normal(1, 300, 64)), g.input(normal(1, 64, 300))
    c = g.matmul(a, b, g.tensor([1, 300, 300]))
    result = a.data @ b.data
    result[0, 0, 0] = result[0, -1, -1] = 1000
    found = g.compare({c: result}, seconds=0.01)[c]
    assert found["wrong"] == 2
    assert 0.05 < found["visited"] / found["elements"] < 0.25
