"""The references of the legacy calls, evaluated on the host and held against plain numpy."""

import json
import subprocess

import numpy as np
import plain_layers
import pytest
from legacy_calls import FLOAT, Block, Checker
from legacy_cases import *  # noqa: F403
from legacy_cases import (
    ALPHA,
    BETA,
    ONE,
    SHAPE,
    UNUSED,
    ZERO,
    Network,
    blended,
    check_rnn_forward,
    described,
    pooling_block,
)

from support import BUILD, CORPUS


@pytest.fixture
def check(tmp_path):
    return Checker(tmp_path, "host")


@pytest.fixture
def layers():
    return plain_layers


def test_clipped_lstm(check, layers):
    net = Network(2, clip=0.25)
    check_rnn_forward(check, layers, net, net.random_inputs(check))


def test_tensor_operations(check):
    x, old, bias = *check.random(2, *SHAPE), check.random(1, SHAPE[1], 1, 1)
    factors = {"alpha": ALPHA, "beta": BETA}
    check("cudnnSetTensor", described(srcDest=x) | {"value": ONE}, {"srcDestData": 0 * x + 1})
    check("cudnnScaleTensor", described(srcDest=x) | factors, {"srcDestData": ALPHA * x})
    added = {"srcDestData": blended(bias, x)}
    check("cudnnAddTensor", described(bias=bias, srcDest=x) | factors, added)
    summed = {"destData": blended(x.sum((0, 2, 3), keepdims=True), bias)}
    check("cudnnConvolutionBackwardBias", described(src=x, dest=bias) | factors, summed)
    moved = {"destData": blended(x, old)}
    check("cudnnTransformTensor", described(src=x, dest=old) | factors, moved)
    padded = np.pad(x, [(0, 0), (0, 0), (1, 2), (0, 1)])
    pads = {"padBeforeA": [0, 0, 1, 0], "padAfterA": [0, 0, 2, 1], "foldA": [1, 1]}
    check(
        "cudnnTransformTensorEx",
        {"transDesc": Block("TensorTransform", **pads), "alpha": ALPHA, "beta": ZERO}
        | described(src=x, dest=padded),
        {"destData": ALPHA * padded},
    )
    for op, function in enumerate(
        [np.add, np.multiply, np.minimum, np.maximum, lambda a, _: a**0.5]
    ):
        check(
            "cudnnOpTensor",
            {"opDesc": Block("OpTensor", op=op, compType=FLOAT, nanOpt=0)}
            | {"alpha1": ALPHA, "alpha2": BETA, "beta": BETA}
            | described(a=abs(x), bias=bias, dest=old),
            {"destData": function(ALPHA * abs(x), BETA * bias) + BETA * old},
        )
    for op, function in [(0, np.sum), (3, np.max), (5, np.mean)]:
        block = Block("ReduceTensor", op=op, compType=FLOAT, nanOpt=0, indices=0, indicesType=0)
        check(
            "cudnnReduceTensor",
            {"reduceDesc": block, "indices": None, "indicesSizeInBytes": 0, **factors}
            | {"workspace": None, "workspaceSizeInBytes": 0, **described(a=x, dest=bias)},
            {"destData": blended(function(x, (0, 2, 3), keepdims=True), bias)},
        )


def test_dropout_admits_dropped_and_kept_elements_and_nothing_else(check):
    x = check.random(*SHAPE)
    arguments = {"dropoutDesc": Block("Dropout", seed=1, dropout=0.5, nstates=8)}
    arguments |= {"xdesc": SHAPE, "x": x, "ydesc": SHAPE, "y": x}
    arguments |= {"reserveSpace": None, "reserveSpaceSizeInBytes": 0}
    expected = {"y": 2 * x * (check.random(*SHAPE) > 0)}
    for fault in (0.25, -0.25):
        check.admits("cudnnDropoutForward", arguments, expected, fault=fault)


def test_any_of_equal_maxima_may_get_the_gradient(check):
    x, y = np.array([[[[1.0, 1, 0, 2]]]]), np.array([[[[1.0, 2]]]])
    settings = {"poolingDesc": pooling_block(0, [1, 2], [0, 0], [1, 2]), "alpha": ONE, "beta": ZERO}
    for dx in ([1.0, 0, 0, 2], [0.0, 1, 0, 2], [1.0, 1, 0, 2]):
        arguments = settings | described(y=y, dy=y, x=x, dx=x)
        check.admits("cudnnPoolingBackward", arguments, {"dxData": np.array(dx)})
    # The first window's y is not its maximum, so cuDNN may do anything there.
    arguments = settings | described(y=y * [3, 1], dy=y, x=x, dx=x)
    check("cudnnPoolingBackward", arguments, {"dxData": np.array([np.nan, np.nan, 0, 2])})


def test_dropout_between_layers_leaves_the_first_layer_and_the_range(check, layers):
    net = Network(3, dropout=0.5, has_states=False, lengths=[3, 3])
    x, hx, cx, space = net.random_inputs(check)
    y, hy, _ = layers.rnn(net, x, hx, cx, space)
    common = net.arguments(x, y, hx, cx, space) | {"x": x, "y": y, "weightSpace": space}
    hy[1] = 0
    forward = common | {"fwdMode": 1, "hy": UNUSED, "cy": None}
    check.admits("cudnnRNNForward", forward, {"y": np.sign(y), "hy": hy})
    backward = common | dict.fromkeys(["dy", "dx", "dhy", "dhx", "dcy", "dcx"], UNUSED)
    assert "dropout" in check.describe("cudnnRNNBackwardData_v8", backward)["reason"]


@pytest.mark.parametrize(
    ("log", "kind", "compared", "restored"),
    [
        ("h200/lstm", "rnn_backward_data", "dx", []),
        ("h200/lstm", "rnn_backward_weights", "dweightSpace", []),
        ("h100/operations-919", "pooling_backward", "dxData", ["yData"]),
        ("h100/operations-919", "activation_backward", "dxData", ["yData"]),
        ("h100/operations-919", "lrn_backward", "dx", ["y"]),
    ],
)
def test_a_replay_gives_backward_calls_what_they_need(log, kind, compared, restored):
    lines = subprocess.check_output([BUILD / "tests" / "check_plans", CORPUS / f"{log}.log.zst"])
    plan = next(plan for plan in map(json.loads, lines.splitlines()) if plan["kind"] == kind)
    assert compared in plan["compared"]
    assert plan["forward"] == restored
