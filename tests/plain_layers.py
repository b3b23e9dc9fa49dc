"""The legacy layers in plain numpy, with gradients by central differences."""

import itertools

import numpy as np

given = np.array


def run(function, inputs):
    return function(*inputs)


def gradients(function, inputs, weights):
    """The gradients of the sum of the outputs, each multiplied by its weights."""
    inputs = [x.copy() for x in inputs]
    results = [np.zeros_like(x) for x in inputs]
    for x, result in zip(inputs, results, strict=True):
        for index in np.ndindex(x.shape):
            kept = x[index]
            for step in (1e-6, -1e-6):
                x[index] = kept + step
                outputs = zip(function(*inputs), weights, strict=True)
                result[index] += sum(np.sum(y * w) for y, w in outputs) / (2 * step)
            x[index] = kept
    return results


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def activation(mode, x, coefficient):
    relu = np.maximum(x, 0)
    elu = np.where(x > 0, x, coefficient * np.expm1(x))
    return [sigmoid(x), relu, np.tanh(x), np.minimum(relu, coefficient), elu, x, x * sigmoid(x)][
        mode
    ]


def softmax(x, takes_logarithm):
    y = np.exp(x) / np.exp(x).sum(1, keepdims=True)
    return np.log(y) if takes_logarithm else y


def batch_norm(x, scale, bias, epsilon):
    axes = tuple(d for d, size in enumerate(scale.shape) if size == 1)
    mean, variance = x.mean(axes, keepdims=True), x.var(axes, keepdims=True)
    return (x - mean) / np.sqrt(variance + epsilon) * scale + bias


def pool(mode, x, window, padding, stride):
    edges = [(0, 0), (0, 0), *((size, size) for size in padding)]
    padded = np.pad(x, edges, constant_values=0 if mode == 1 else np.nan)
    axes = tuple(range(2, x.ndim))
    windows = np.lib.stride_tricks.sliding_window_view(padded, window, axes)
    windows = windows[(slice(None), slice(None), *(slice(None, None, step) for step in stride))]
    return (np.nanmean if mode in (1, 2) else np.nanmax)(windows, tuple(range(-len(axes), 0)))


def lrn(x, size, alpha, beta, k):
    sums = [
        (x[:, max(c - size // 2, 0) : c + size // 2 + 1] ** 2).sum(1) for c in range(x.shape[1])
    ]
    return x / (k + alpha / size * np.stack(sums, 1)) ** beta


def affine_grid(theta, height, width):
    rows, columns = np.linspace(-1, 1, height), np.linspace(-1, 1, width)
    return np.einsum("nij,hwj->nhwi", theta, [[[x, y, 1] for x in columns] for y in rows])


def grid_sample(x, grid):
    def weights(coordinate, size):
        places = (grid[..., coordinate, None] + 1) * (size - 1) / 2
        return np.maximum(1 - abs(places - np.arange(size)), 0)

    return np.einsum("nchw,npqh,npqw->ncpq", x, weights(1, x.shape[2]), weights(0, x.shape[3]))


def ctc(x, labels, lengths):
    """Adds up every path that spells the labels."""
    costs = []
    for b, (wanted, length) in enumerate(zip(labels, lengths, strict=True)):
        paths = [
            path
            for path in itertools.product(range(x.shape[2]), repeat=length)
            if [letter for letter, _ in itertools.groupby(path) if letter] == wanted
        ]
        costs.append(-np.log(softmax(x[:, b], False)[np.arange(length), paths].prod(1).sum()))
    return np.array(costs)


def rnn_step(net, weights, x, h, c):
    from_x = weights["ih"] @ x + weights.get("bias_ih", 0)
    from_h = weights["hh"] @ h + weights.get("bias_hh", 0)
    if net.cell < 2:
        return activation(net.cell + 1, from_x + from_h, 0), c
    if net.cell == 3:
        reset, update, _ = np.split(sigmoid(from_x + from_h), 3)
        new = np.tanh(from_x[-net.units :] + reset * from_h[-net.units :])
        return (1 - update) * new + update * h, c
    i, f, g, o = (from_x + from_h).reshape(4, -1)
    c = sigmoid(f) * np.clip(c, -net.clip, net.clip) + sigmoid(i) * np.tanh(g)
    h = sigmoid(o) * np.tanh(np.clip(c, -net.clip, net.clip))
    return weights["hr"] @ h if "hr" in weights else h, c


def rnn(net, x, hx, cx, space):
    hy, cy, all_weights = hx.copy(), cx.copy(), net.split(space)
    for layer in range(net.layers):
        y = np.zeros((*x.shape[:2], net.directions, net.outputs))
        for d, b in np.ndindex(net.directions, len(net.lengths)):
            n = layer * net.directions + d
            weights = {"ih": np.tile(np.eye(net.units), (net.gates, 1))} | all_weights[n]
            for t in range(net.lengths[b])[:: 1 - 2 * d]:
                hy[n, b], cy[n, b] = rnn_step(net, weights, x[t, b], hy[n, b], cy[n, b])
                y[t, b, d] = hy[n, b]
        x = y.reshape(*x.shape[:2], -1)
    return x, hy, cy
