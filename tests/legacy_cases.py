"""Tests of the legacy references that run with two sets of fixtures: `layers` is plain_layers or
torch_layers, and `check` evaluates on the host or on the GPU. Enums are given by their numbers."""

import math
from dataclasses import dataclass, field

import numpy as np
import pytest
from legacy_calls import FLOAT, Block, Scalar

ONE, ZERO, ALPHA, BETA = map(Scalar, (1, 0, 0.5, 0.25))
SHAPE = (3, 4, 2, 3)
UNUSED = np.zeros(1)


def described(**arrays):
    """Gives xDesc and xData for x."""
    return {
        name + suffix: value if suffix == "Data" or value is None else value.shape
        for name, value in arrays.items()
        for suffix in ("Desc", "Data")
    }


def blended(result, old):
    return ALPHA * result + BETA * old


def activation_block(mode):
    return Block("Activation", coef=0.75, mode=mode, reluNanOpt=0)


@pytest.mark.parametrize(("mode", "fusion"), [(0, 0), (1, 0), (2, 1), (2, 2)])
def test_batch_norm_training(check, layers, mode, fusion):
    shape = (1, *SHAPE[1:]) if mode == 0 else (1, SHAPE[1], 1, 1)
    x, z, dy, old = check.random(4, *SHAPE)
    scale, bias, mean, variance = check.random(4, *shape)
    alpha, beta = (ONE, ZERO) if fusion else (ALPHA, BETA)

    def forward(x, scale, bias, z):
        y = layers.batch_norm(x, scale, bias, 0.01) + z * (fusion == 2)
        return [layers.activation(1, y, 1) if fusion else y]

    (y,) = layers.run(forward, [x, scale, bias, z])
    axes = (0,) if mode == 0 else (0, 2, 3)
    saved = {"Mean": x.mean(axes), "InvVariance": (x.var(axes) + 0.01) ** -0.5}
    common = {"mode": mode, "bnOps": fusion, "bnScaleData": scale, "bnBiasData": bias}
    common |= {"epsilon": 0.01, "activationDesc": activation_block(1), "workSpace": None}
    common |= {"workSpaceSizeInBytes": 0, "reserveSpace": None, "reserveSpaceSizeInBytes": 0}
    running = {"resultRunningMeanData": mean, "resultRunningVarianceData": variance}
    check(
        "cudnnBatchNormalizationForwardTrainingEx",
        {"alpha": alpha, "beta": beta, "bnScaleBiasMeanVarDesc": shape, **common, **running}
        | {"exponentialAverageFactor": 0.1, "saveMean": UNUSED, "saveInvVariance": UNUSED}
        | described(x=x, z=z, y=old),
        {
            "yData": alpha * y + beta * old,
            "resultRunningMeanData": 0.9 * mean.ravel() + 0.1 * x.mean(axes).ravel(),
            "resultRunningVarianceData": 0.9 * variance.ravel() + 0.1 * x.var(axes, ddof=1).ravel(),
            **{f"save{name}": value for name, value in saved.items()},
        },
    )
    dx, dscale, dbias, dz = layers.gradients(forward, [x, scale, bias, z], [dy])
    for statistics in (saved, dict.fromkeys(saved)):
        check(
            "cudnnBatchNormalizationBackwardEx",
            {"alphaDataDiff": alpha, "betaDataDiff": beta, "dBnScaleBiasDesc": shape, **common}
            | {"alphaParamDiff": ALPHA, "betaParamDiff": BETA}
            | {"dBnScaleData": mean, "dBnBiasData": variance}
            | {f"saved{name}": value for name, value in statistics.items()}
            | described(x=x, y=y, dy=dy, dz=old, dx=old),
            {
                "dxData": alpha * dx + beta * old,
                "dBnScaleData": blended(dscale, mean),
                "dBnBiasData": blended(dbias, variance),
                **({"dzData": dz} if fusion == 2 else {}),
            },
            {"zData": z},
        )


def test_normalization_inference(check, layers):
    x, z = check.random(2, *SHAPE)
    scale, bias = check.random(2, 1, SHAPE[1], 1, 1)
    (y,) = layers.run(lambda *given: [layers.batch_norm(*given, 0.01)], [x, scale, bias])
    check(
        "cudnnNormalizationForwardInference",
        {"mode": 1, "normOps": 2, "algo": 0, "alpha": ONE, "beta": ZERO, "groupCnt": 1}
        | {"normScaleBiasDesc": scale.shape, "normScaleData": scale, "normBiasData": bias}
        | {"normMeanVarDesc": scale.shape, "epsilon": 0.01, "activationDesc": activation_block(1)}
        | {"estimatedMean": x.mean((0, 2, 3)), "estimatedVariance": x.var((0, 2, 3))}
        | described(x=x, z=z, y=z),
        {"yData": np.maximum(y + z, 0)},
    )


def both_directions(check, layers, function, x):
    """Gives y, earlier contents for it which also serve as dy, and dx."""
    (y,) = layers.run(lambda x: [function(x)], [x])
    dy = check.random(*y.shape)
    return y, dy, layers.gradients(lambda x: [function(x)], [x], [dy])[0]


def check_layer(check, layers, name, settings, function, x):
    y, dy, dx = both_directions(check, layers, function, x)
    settings = settings | {"alpha": ALPHA, "beta": BETA}
    check(f"cudnn{name}Forward", settings | described(src=x, dest=dy), {"destData": blended(y, dy)})
    if name == "Softmax":
        tensors, output = described(src=y, srcDiff=dy, destDiff=x), "destDiffData"
    else:
        tensors, output = described(y=y, dy=dy, x=x, dx=x), "dxData"
    check(f"cudnn{name}Backward", settings | tensors, {output: blended(dx, x)})


@pytest.mark.parametrize("mode", [0, 1, 2, 3, 4, 6])
def test_activation(check, layers, mode):
    settings, x = {"activationDesc": activation_block(mode)}, check.random(*SHAPE)
    check_layer(
        check, layers, "Activation", settings, lambda x: layers.activation(mode, x, 0.75), x
    )


@pytest.mark.parametrize(("algorithm", "mode"), [(0, 1), (1, 0), (1, 1), (2, 0), (2, 1)])
def test_softmax(check, layers, algorithm, mode):
    def softmax(x):
        return layers.softmax(x if mode else x.reshape(len(x), -1), algorithm == 2).reshape(SHAPE)

    settings = {"algorithm": algorithm, "mode": mode}
    check_layer(check, layers, "Softmax", settings, softmax, check.random(*SHAPE))


def pooling_block(mode, window, padding, stride):
    sizes = {"windowDimA": window, "paddingA": padding, "strideA": stride}
    return Block("Pooling", mode=mode, nbDims=len(window), maxpoolingNanOpt=0, **sizes)


@pytest.mark.parametrize("mode", range(4))
@pytest.mark.parametrize("sizes", [([3, 2], [1, 0], [2, 3]), ([2, 3, 3], [1, 1, 0], [1, 2, 1])])
def test_pooling(check, layers, mode, sizes):
    x = check.random(2, 2, *(3, 6, 5)[-len(sizes[0]) :])
    settings = {"poolingDesc": pooling_block(mode, *sizes)}
    check_layer(check, layers, "Pooling", settings, lambda x: layers.pool(mode, x, *sizes), x)


def test_local_response_normalisation(check, layers):
    x = check.random(2, 7, 2, 2)
    y, dy, dx = both_directions(check, layers, lambda x: layers.lrn(x, 5, 0.5, 0.75, 2.0), x)
    common = {"normDesc": Block("LRN", lrnN=5, lrnAlpha=0.5, lrnBeta=0.75, lrnK=2.0), "lrnMode": 0}
    common |= {"alpha": ALPHA, "beta": BETA, "xDesc": x.shape, "x": x}
    check(
        "cudnnLRNCrossChannelForward", common | {"yDesc": x.shape, "y": dy}, {"y": blended(y, dy)}
    )
    gradients = {"dyDesc": x.shape, "dy": dy, "dxDesc": x.shape, "dx": x}
    check("cudnnLRNCrossChannelBackward", common | gradients, {"dx": blended(dx, x)}, {"y": y})


def test_spatial_transformer(check, layers):
    theta, x, dy = (
        check.random(2, 2, 3, scale=0.6),
        check.random(2, 2, 4, 5),
        check.random(2, 2, 3, 4),
    )
    grid, old, dtheta = both_directions(check, layers, lambda t: layers.affine_grid(t, 3, 4), theta)
    sizes = {"thetaDimA": [2, 2, 3, 0], "gridDimA": list(grid.shape), "outputTensorNbDims": 4}
    common = {"stDesc": Block("SpatialTransformer", **sizes, samplerType=0, dataType=FLOAT)}
    name = "cudnnSpatialTfGridGenerator"
    check(f"{name}Forward", common | {"theta": theta, "grid": old}, {"grid": grid})
    check(f"{name}Backward", common | {"dgrid": old, "dtheta": theta}, {"dtheta": dtheta})
    inputs = [x, grid.astype(np.float32).astype(np.float64)]
    (y,) = layers.run(lambda *given: [layers.grid_sample(*given)], inputs)
    dx, dgrid = layers.gradients(lambda *given: [layers.grid_sample(*given)], inputs, [dy])
    common |= {"alpha": ALPHA, "beta": BETA, "xDesc": x.shape, "x": x, "grid": grid}
    check(
        "cudnnSpatialTfSamplerForward", common | {"yDesc": y.shape, "y": dy}, {"y": blended(y, dy)}
    )
    common |= {"dxDesc": x.shape, "dx": x, "dyDesc": y.shape, "dy": dy, "dgrid": old}
    check(
        "cudnnSpatialTfSamplerBackward",
        common | {"alphaDgrid": BETA, "betaDgrid": ALPHA},
        {"dx": blended(dx, x), "dgrid": blended(old, dgrid)},
    )


@pytest.mark.parametrize("on_device", [False, True])
def test_ctc(check, layers, on_device):
    # The log lacks the labels. The replay makes up 1, 2, 1 and so on, but a buffer can be replaced.
    labels = [[2, 2], [1], [1, 1]] if on_device else [[1, 2, 1], [2], [1, 2, 1]]
    # Two steps are too few for the last sequence's labels.
    x, lengths = check.random(5, 3, 3), [5, 3, 2]

    def costs(x):
        return [layers.ctc(x[:, :2], labels[:2], lengths[:2])]

    (gradients,) = layers.gradients(costs, [x], [np.ones(2)])
    gradients[3:, 1] = gradients[:, 2] = np.nan
    kind = np.array if on_device else list
    arrays = {"labelLengths": kind([len(each) for each in labels]), "inputLengths": kind(lengths)}
    check(
        "cudnnCTCLossInternal",
        {"probsDesc": x.shape, "probs": x, "labels": np.concatenate(labels), **arrays}
        | {"maxLabelLength": 3, "costs": UNUSED, "gradientsDesc": x.shape, "gradients": x}
        | {"algo": 0, "ctcLossDesc": Block("CTCLoss", compType=FLOAT, normMode=1, gradMode=0)}
        | {"workspace": None, "workSpaceSizeInBytes": 0},
        {"costs": np.append(layers.run(costs, [x])[0], np.nan), "gradients": gradients},
    )


@dataclass
class Network:
    cell: int
    bias: int = 2
    directions: int = 1
    layout: int = 0
    outputs: int = 2
    units: int = 2
    inputs: int = 3
    layers: int = 2
    skips_input: bool = False
    has_states: bool = True
    clip: float = math.inf
    dropout: float = 0.0
    lengths: list = field(default_factory=lambda: [3, 3, 1])

    @property
    def gates(self):
        return [1, 1, 4, 3][self.cell]

    def parameters(self):
        """The index of each one's layer and direction, its name and its shape, in cuDNN's order."""
        rows, count = self.gates * self.units, self.layers * self.directions
        for n in range(count):
            if n >= self.directions:
                yield n, "ih", (rows, self.directions * self.outputs)
            elif not self.skips_input:
                yield n, "ih", (rows, self.inputs)
            yield n, "hh", (rows, self.outputs)
            if self.outputs != self.units:
                yield n, "hr", (self.outputs, self.units)
        for n in range(count):
            for name in [[], ["bias_ih"], ["bias_ih", "bias_hh"], ["bias_hh"]][self.bias]:
                yield n, name, (rows,)

    @property
    def size(self):
        return sum(math.prod(shape) for _, _, shape in self.parameters())

    def split(self, space):
        weights, start = [{} for _ in range(self.layers * self.directions)], 0
        for n, name, shape in self.parameters():
            weights[n][name] = space[start : start + math.prod(shape)].reshape(shape)
            start += math.prod(shape)
        return weights

    def laid_out(self, sequences):
        is_inside = np.arange(len(sequences))[:, None] < self.lengths
        padded = np.where(is_inside[..., None], sequences, np.nan)
        return [padded, sequences[is_inside], padded.swapaxes(0, 1)][self.layout]

    def arguments(self, x, y, hx, cx, space):
        def data(values):
            fields = {"dimA": list(values.shape), "seqLengthArray": self.lengths}
            return Block("RNNData", dataType=FLOAT, **fields, layout=self.layout)

        dropout = Block("Dropout", seed=0, dropout=self.dropout, nstates=0)
        fields = {"algo": 0, "cellMode": self.cell, "biasMode": self.bias, "dropoutDesc": dropout}
        fields |= {"inputSize": self.inputs, "hiddenSize": self.units, "projSize": self.outputs}
        fields |= {"numLayers": self.layers, "inputMode": int(self.skips_input)}
        fields |= {"bidirectional": self.directions - 1, "dataType": FLOAT, "mathPrec": FLOAT}
        if self.clip < math.inf:
            fields |= {"clipMode": 1, "clipNanOpt": 0, "lclip": -self.clip, "rclip": self.clip}
        states = {"hx": hx, "cx": cx} if self.has_states else {"hx": None, "cx": None}
        return (
            {"rnnDesc": Block("RNN", **fields), "devSeqLengths": None, **states}
            | {"xDesc": data(x), "yDesc": data(y), "hDesc": hx.shape, "cDesc": cx.shape}
            | {"weightSpaceSize": 4 * space.size, "workSpaceSize": 0, "workSpace": None}
            | {"reserveSpaceSize": 0, "reserveSpace": None}
        )

    def random_inputs(self, check):
        count, batch = self.layers * self.directions, len(self.lengths)
        return [
            check.random(max(self.lengths), batch, self.inputs),
            check.random(count, batch, self.outputs) * self.has_states,
            check.random(count, batch, self.units) * self.has_states,
            check.random(self.size, scale=0.75 / math.sqrt(self.units)),
        ]


def check_rnn_forward(check, layers, net, inputs):
    x, _, _, space = inputs
    y, hy, cy = layers.run(lambda *given: layers.rnn(net, *given), inputs)
    check(
        "cudnnRNNForward",
        net.arguments(x, y, *inputs[1:])
        | {"fwdMode": 1, "x": net.laid_out(x), "weightSpace": space}
        | dict.fromkeys(["y", "hy", "cy"], UNUSED),
        {"y": net.laid_out(y), "hy": hy, **({"cy": cy} if net.cell == 2 else {})},
    )
    return y


NETWORKS = {
    "relu": Network(0, bias=1, layout=2, units=4, outputs=4, has_states=False),
    "tanh": Network(1, bias=0, directions=2, lengths=[1, 3, 2]),
    "projection": Network(2, directions=2, layout=1, outputs=1, inputs=1, lengths=[3, 1]),
    "lstm": Network(2, layout=1, has_states=False, lengths=[2, 2]),
    "gru": Network(3, directions=2, layout=1, layers=1),
    "skipped input": Network(3, bias=3, skips_input=True, inputs=2, layout=2),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_recurrent_network(check, layers, name):
    net = NETWORKS[name]
    x, hx, cx, space = inputs = net.random_inputs(check)
    y = check_rnn_forward(check, layers, net, inputs)
    dy, dhy, dcy = (check.random(*each.shape) for each in (y, hx, cx))
    dx, dhx, dcx, _ = layers.gradients(lambda *a: layers.rnn(net, *a), inputs, [dy, dhy, dcy])
    check(
        "cudnnRNNBackwardData_v8",
        net.arguments(x, y, hx, cx, space)
        | {"y": net.laid_out(y), "dy": net.laid_out(dy), "dhy": dhy, "dcy": dcy}
        | {"weightSpace": space, **dict.fromkeys(["dx", "dhx", "dcx"], UNUSED)},
        {"dx": net.laid_out(dx), "dhx": dhx, **({"dcx": dcx} if net.cell == 2 else {})},
        {"x": net.laid_out(x)},
    )

    # The calls that a replay makes before this one have no cx, dhy or dcy.
    def outputs(space):
        return layers.rnn(net, *(layers.given(each) for each in (x, hx, 0 * cx)), space)[:1]

    (y,), (dw,) = layers.run(outputs, [space]), layers.gradients(outputs, [space], [dy])
    old = check.random(space.size)
    check(
        "cudnnRNNBackwardWeights_v8",
        net.arguments(x, y, hx, cx, space)
        | {"addGrad": 0, "x": net.laid_out(x), "y": net.laid_out(y), "dweightSpace": old},
        {"dweightSpace": old + dw},
        {"dy": net.laid_out(dy), "weightSpace": space},
    )
