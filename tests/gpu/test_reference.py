"""The reference on the GPU, against PyTorch in float64 and against the host's plain definition."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from reference import Graph, attention_backward, attention_forward

SLICED = 1 << 16


@pytest.fixture
def g(tmp_path):
    return Graph(tmp_path, "gpu")


def leaves(*tensors):
    return [torch.tensor(tensor.data, requires_grad=True) for tensor in tensors]


def check(g, expected, scratch=SLICED):
    """The tiled kernels only estimate the largest partial sum, so their bounds differ."""
    g.check({tensor: value.detach().numpy() for tensor, value in expected.items()}, scratch)
    on_gpu, g.processor = g.evaluate(), "host"
    for tensor, (values, bounds) in g.evaluate().items():
        np.testing.assert_allclose(on_gpu[tensor][0], values, rtol=1e-9, atol=1e-10)
        assert np.all(on_gpu[tensor][1] <= 4 * bounds + 1e-30)
        assert np.all(bounds <= 4 * on_gpu[tensor][1] + 1e-30)


@pytest.mark.parametrize("direction", ["FORWARD", "BACKWARD_DATA", "BACKWARD_FILTER"])
@pytest.mark.parametrize(
    "kind, image, taps, geometry",
    [
        ("HALF", (3, 37, 19, 17), (45, 37, 3, 3), ([1, 1], [1, 1], [1, 1])),
        ("FLOAT", (2, 40, 29, 28), (36, 20, 3, 2), ([2, 0], [2, 3], [2, 1])),
        ("BFLOAT16", (2, 16, 6, 15, 14), (16, 16, 2, 3, 3), ([1, 0, 3], [1, 2, 1], [2, 1, 1])),
        ("HALF", (8, 12, 40, 40), (12, 1, 3, 3), ([1, 1], [1, 1], [1, 1])),
    ],
)
def test_convolutions(g, normal, direction, kind, image, taps, geometry):
    x = g.input(normal(*image), kind, (0, *range(2, len(image)), 1))
    w = g.input(normal(*taps), kind)
    pad, stride, dilation = geometry
    inputs = leaves(x, w)
    convolve = F.conv2d if len(image) == 4 else F.conv3d
    output = convolve(*inputs, None, stride, pad, dilation, image[1] // taps[1])
    y = g.input(normal(*output.shape), kind)
    output.backward(torch.tensor(y.data))
    g.convolution(direction, x, w, y, *geometry)
    expected = {"BACKWARD_DATA": {x: inputs[0].grad}, "BACKWARD_FILTER": {w: inputs[1].grad}}
    check(g, expected.get(direction, {y: output}))


@pytest.mark.parametrize("kind", ["FLOAT", "BFLOAT16", "FP8_E4M3"])
@pytest.mark.parametrize("m, n, k", [(131, 67, 45), (5, 3, 2000)])
def test_matmul(g, normal, kind, m, n, k):
    a, b = g.input(normal(2, 4, m, k), kind), g.input(normal(1, 2, k, n), kind, (0, 1, 3, 2))
    c = g.matmul(a, b, g.tensor([2, 4, m, n]))
    check(g, {c: torch.tensor(a.data) @ torch.tensor(b.data).repeat_interleave(2, 1)})


@pytest.mark.parametrize("terms", [300, 1100])
def test_matmul_with_overrides(g, normal, terms):
    a, b = g.input(normal(2, 150, terms)), g.input(normal(2, terms, 140))
    m, n, k = (
        g.input(np.reshape(s, (2, 1, 1)), "INT32") for s in ([150, 65], [33, 140], [17, terms])
    )
    c = g.matmul(a, b, g.tensor([2, 150, 140]), mOverride=m, nOverride=n, kOverride=k)
    a, b = leaves(a, b)
    expected = torch.full(c.dims, torch.nan, dtype=torch.float64)
    expected[0, :, :33], expected[1, :65] = a[0, :, :17] @ b[0, :17, :33], a[1, :65] @ b[1]
    check(g, {c: expected})


@pytest.mark.parametrize("backward", [False, True])
def test_attention(g, normal, backward):
    q, k, v = (g.input(normal(2, heads, 150, 32), "BFLOAT16") for heads in (4, 2, 2))
    inputs = leaves(q, k, v)
    output = F.scaled_dot_product_attention(*inputs, is_causal=True, scale=0.25, enable_gqa=True)
    scores = inputs[0] @ inputs[1].repeat_interleave(2, 1).mT / 4
    stats = scores.masked_fill(torch.ones(150, 150).triu(1) > 0, -torch.inf).logsumexp(3, True)
    if backward:
        o, saved = (g.input(t.detach().numpy(), "DOUBLE") for t in (output, stats))
        d_o = g.input(normal(*o.dims), "BFLOAT16")
        outputs = attention_backward(g, q, k, v, o, d_o, saved, 0.25, causal=True)
        expected = torch.autograd.grad(output, inputs, torch.tensor(d_o.data))
    else:
        outputs, expected = attention_forward(g, q, k, v, 0.25, causal=True), (output, stats)
    # One row of scores needs all the keys of its head, which is more than the usual room.
    check(g, dict(zip(outputs, expected, strict=True)), scratch=1 << 20)


NORMS = {
    "BATCH": (
        (1, 6, 1, 1),
        (1, 6, 1, 1),
        lambda x: F.batch_norm(x, None, None, None, None, True, 0, 0.125),
    ),
    "INSTANCE": ((1, 6, 1, 1), (9, 6, 1, 1), lambda x: F.instance_norm(x, eps=0.125)),
    "LAYER": ((1, 6, 11, 13), (9, 1, 1, 1), lambda x: F.layer_norm(x, x.shape[1:], eps=0.125)),
    "RMS": ((1, 6, 11, 13), (9, 1, 1, 1), lambda x: F.rms_norm(x, x.shape[1:], eps=0.125)),
}


@pytest.mark.parametrize("name", NORMS)
def test_norms_forward_and_backward(g, normal, name):
    weights, moments, normalize = NORMS[name]
    x, dy = (g.input(normal(9, 6, 11, 13) + 1, "HALF") for _ in range(2))
    scale, bias = g.input(normal(*weights)), g.input(normal(*weights))
    y, dx, d_scale, d_bias = outputs = [g.tensor(t.dims) for t in (x, x, scale, bias)]
    both = {"mode": f"CUDNN_{name}_NORM", "X": x, "Scale": scale, "InvVariance": g.virtual(moments)}
    both |= {} if name == "RMS" else {"Mean": g.virtual(moments)}
    g.add("NORM_FORWARD", Y=y, Bias=bias, fmode=1, epsilonDesc=g.scalar(0.125), **both)
    g.add("NORM_BACKWARD", DY=dy, DX=dx, DScale=d_scale, DBias=d_bias, **both)
    inputs = leaves(x, scale, bias)
    output = normalize(inputs[0]) * inputs[1] + inputs[2]
    gradients = torch.autograd.grad(output, inputs, torch.tensor(dy.data))
    check(g, dict(zip(outputs, (output, *gradients), strict=True)))


def test_activations(g, normal):
    curves = {"RELU": F.relu, "TANH": F.tanh, "SIGMOID": F.sigmoid, "ELU": F.elu, "GELU": F.gelu}
    curves |= {"SOFTPLUS": F.softplus, "SWISH": F.silu}
    curves |= {"GELU_APPROX_TANH": lambda x: F.gelu(x, approximate="tanh")}
    x, dy, expected = g.input(3 * normal(40, 50)), g.input(normal(40, 50)), {}
    for name, curve in curves.items():
        (leaf,) = leaves(x)
        output = expected[g.pointwise(f"{name}_FWD", x, y=g.tensor(x.dims))] = curve(leaf)
        output.backward(torch.tensor(dy.data))
        expected[g.pointwise(f"{name}_BWD", x, dy, g.tensor(x.dims))] = leaf.grad
    check(g, expected)
