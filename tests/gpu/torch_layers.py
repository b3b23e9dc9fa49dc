"""The functions of plain_layers.py, computed by PyTorch in float64."""

import torch
from torch.nn import functional

given = torch.tensor


def as_arrays(tensors):
    return [tensor.detach().numpy() for tensor in tensors]


def run(function, inputs):
    return as_arrays(function(*map(torch.tensor, inputs)))


def gradients(function, inputs, weights):
    inputs = [torch.tensor(x, requires_grad=True) for x in inputs]
    outputs = zip(function(*inputs), weights, strict=True)
    total = sum((y * torch.tensor(w)).sum() for y, w in outputs)
    return as_arrays(torch.autograd.grad(total, inputs, materialize_grads=True))


def activation(mode, x, coefficient):
    clipped, elu = x.clamp(0, coefficient), functional.elu(x, coefficient)
    return [x.sigmoid(), x.relu(), x.tanh(), clipped, elu, x, functional.silu(x)][mode]


def softmax(x, takes_logarithm):
    return x.log_softmax(1) if takes_logarithm else x.softmax(1)


def batch_norm(x, scale, bias, epsilon):
    channels = x.reshape(len(x), scale.numel(), -1)
    y = functional.batch_norm(channels, None, None, scale.ravel(), bias.ravel(), True, eps=epsilon)
    return y.reshape(x.shape)


def pool(mode, x, window, padding, stride):
    if mode in (1, 2):
        average = getattr(functional, f"avg_pool{len(window)}d")
        return average(x, window, stride, padding, count_include_pad=mode == 1)
    return getattr(functional, f"max_pool{len(window)}d")(x, window, stride, padding)


lrn = functional.local_response_norm


def affine_grid(theta, height, width):
    return functional.affine_grid(theta, [len(theta), 1, height, width], align_corners=True)


def grid_sample(x, grid):
    return functional.grid_sample(x, grid, align_corners=True)


def ctc(x, labels, lengths):
    joined = torch.tensor([letter for letters in labels for letter in letters])
    counts = [len(letters) for letters in labels]
    return functional.ctc_loss(x.log_softmax(2), joined, lengths, counts, reduction="none")


def rnn(net, x, hx, cx, space):
    module = torch.nn.RNN if net.cell < 2 else torch.nn.LSTM if net.cell == 2 else torch.nn.GRU
    options = {"nonlinearity": "relu"} if net.cell == 0 else {}
    if net.outputs != net.units:
        options["proj_size"] = net.outputs
    module = module(net.inputs, net.units, net.layers, bidirectional=net.directions == 2, **options)
    parameters = {name: torch.zeros_like(p).double() for name, p in module.named_parameters()}
    for n, weights in enumerate(net.split(space)):
        layer, reverse = divmod(n, net.directions)
        identity = torch.eye(net.units).double().repeat(net.gates, 1)
        for name, value in ({"ih": identity} | weights).items():
            prefix = name if name.startswith("bias") else f"weight_{name}"
            parameters[f"{prefix}_l{layer}{'_reverse' * reverse}"] = value
    packed = torch.nn.utils.rnn.pack_padded_sequence(x, net.lengths, enforce_sorted=False)
    states = (hx, cx) if net.cell == 2 else hx
    y, states = torch.func.functional_call(module, parameters, (packed, states))
    y, _ = torch.nn.utils.rnn.pad_packed_sequence(y)
    return (y, *states) if net.cell == 2 else (y, states, cx)
