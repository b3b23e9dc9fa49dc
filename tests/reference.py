"""Writes the log of a small graph, and evaluates its reference with tests/tools/reference.c."""

import json
import math
import os
import subprocess
from dataclasses import dataclass

import numpy as np

from logs import HANDLE, record
from support import BUILD

STORAGE = {
    "DOUBLE": np.float64,
    "FLOAT": np.float32,
    "HALF": np.float16,
    "INT64": np.int64,
    "INT32": np.int32,
    "INT8": np.int8,
}


def rounded(numbers, kind):
    """The nearest numbers of a type, as doubles. TF32 truncates."""
    numbers = np.asarray(numbers, np.float64)
    if kind in STORAGE:
        with np.errstate(over="ignore"):
            return numbers.astype(STORAGE[kind]).astype(np.float64)
    digits, least = {"BFLOAT16": (8, -133), "TF32": (11, -136), "FP8_E4M3": (4, -9)}[kind]
    unit = 2.0 ** np.maximum(np.frexp(numbers)[1] - digits, least)
    return (np.trunc if kind == "TF32" else np.rint)(numbers / unit) * unit


def encoded(numbers, kind):
    if kind == "BFLOAT16":
        return (rounded(numbers, kind).astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
    if kind == "FP8_E4M3":
        codes = np.arange(127)
        sizes = np.where(codes < 8, codes / 512, (8 + codes % 8) * 2.0 ** (codes // 8 - 10))
        found = np.searchsorted(sizes, np.minimum(abs(rounded(numbers, kind)), 448))
        return (found + 128 * (numbers < 0)).astype(np.uint8)
    with np.errstate(over="ignore"):
        return np.asarray(numbers).astype(STORAGE[kind])


@dataclass(eq=False)
class Tensor:
    uid: int
    dims: tuple
    kind: str
    strides: list
    data: np.ndarray
    extra: dict

    def json(self):
        return {
            "name": str(self.uid),
            "dataType": f"CUDNN_DATA_{self.kind}",
            "dim": list(self.dims),
            "stride": self.strides,
            **self.extra,
        }

    def in_memory(self, numbers):
        if "isRagged" in self.extra or "vectCount" in self.extra:
            return encoded(numbers.ravel(), self.kind).tobytes()
        offsets = np.tensordot(self.strides, np.indices(self.dims), 1)
        memory = np.zeros(offsets.max() + 1)
        memory[offsets] = numbers
        return encoded(memory, self.kind).tobytes()


def strides_in(dims, order=None):
    """`order` lists the axes from the outermost to the innermost."""
    order = list(order or range(len(dims)))
    return [math.prod(dims[a] for a in order[order.index(d) + 1 :]) for d in range(len(dims))]


def node(operation, **attributes):
    def written(value):
        if isinstance(value, list):
            return [written(item) for item in value]
        return str(value.uid) if isinstance(value, Tensor) else value

    given = {name: written(value) for name, value in attributes.items() if value is not None}
    return {"operation": f"CUDNN_BACKEND_OPERATION_{operation}_DESCRIPTOR", **given}


def reference_tool(*words, env=None):
    done = subprocess.run(
        [BUILD / "tests" / "reference", *map(str, words)],
        capture_output=True,
        text=True,
        env={**os.environ, **(env or {})},
    )
    assert done.returncode == 0, f"status {done.returncode}: {done.stdout}{done.stderr}"
    return [json.loads(line) for line in done.stdout.splitlines()]


class Graph:
    def __init__(self, folder, processor="host"):
        self.folder, self.processor = folder, processor
        self.tensors, self.nodes = [], []

    def tensor(self, dims, kind="FLOAT", order=None, data=None, **extra):
        dims = tuple(dims)
        self.tensors.append(
            Tensor(len(self.tensors) + 1, dims, kind, strides_in(dims, order), data, extra)
        )
        return self.tensors[-1]

    def input(self, numbers, kind="FLOAT", order=None):
        return self.tensor(np.shape(numbers), kind, order, rounded(numbers, kind))

    def virtual(self, dims, kind="FLOAT", order=None):
        return self.tensor(dims, kind, order, isVirtual=True)

    def scalar(self, value, rank=4, kind="FLOAT"):
        logged = value if math.isfinite(value) else str(value)
        return self.tensor([1] * rank, kind, isByValue=True, value=logged)

    def add(self, operation, **attributes):
        self.nodes.append(node(operation, **attributes))

    def pointwise(self, mode, x, b=None, y=None, compute="FLOAT", **attributes):
        y = y or self.virtual(np.broadcast_shapes(x.dims, (b or x).dims))
        names = ("dY", "dX") if mode.endswith("_BWD") else ("B", "Y")
        attributes |= dict(zip(names, (b, y), strict=True))
        mode, compute = f"CUDNN_POINTWISE_{mode}", f"CUDNN_DATA_{compute}"
        self.add("POINTWISE", pointwiseMode=mode, mathPrec=compute, X=x, **attributes)
        return y

    def matmul(self, a, b, c=None, compute="FLOAT", **attributes):
        c = c or self.virtual([*map(max, a.dims[:-2], b.dims[:-2]), a.dims[-2], b.dims[-1]])
        self.add("MATMUL", mathPrec=f"CUDNN_DATA_{compute}", matA=a, matB=b, matC=c, **attributes)
        return c

    def reduce(self, mode, x, y):
        mode = f"CUDNN_REDUCE_TENSOR_{mode}"
        self.add("REDUCTION", reductionOp=mode, mathPrec="CUDNN_DATA_FLOAT", X=x, Y=y)
        return y

    def transposed(self, x, kind):
        y = self.virtual([*x.dims[:2], x.dims[3], x.dims[2]], kind, (0, 1, 3, 2))
        self.add("RESHAPE", X=x, Y=y)
        return y

    def convolution(self, direction, x, w, y, pad, stride, dilation, **attributes):
        names = {"FORWARD": "X W Y", "BACKWARD_DATA": "dX W dY", "BACKWARD_FILTER": "X dW dY"}
        usual = {
            "mode": "CUDNN_CROSS_CORRELATION",
            "mathPrec": "CUDNN_DATA_FLOAT",
            "alpha": 1,
            "beta": 0,
        }
        usual |= dict(zip(names[direction].split(), (x, w, y), strict=True))
        usual |= {"pad": pad, "stride": stride, "dilation": dilation}
        self.add(f"CONVOLUTION_{direction}", **usual | attributes)

    def pooling(self, direction, mode, **tensors):
        """The window is 3x2 with a stride of 2x3, and the rows are padded by 1."""
        sizes = {"windowDim": (3, 2), "prePad": (1, 0), "postPad": (1, 0), "stride": (2, 3)}
        settings = {name: [[size, 1] for size in pair] for name, pair in sizes.items()}
        settings |= {"mode": f"CUDNN_RESAMPLE_{mode}", "compType": "CUDNN_DATA_FLOAT"}
        settings |= {"nbSpatialDims": 2, "alpha": 1, "beta": 0}
        settings["paddingMode"] = "CUDNN_NEG_INF_PAD" if mode == "MAXPOOL" else "CUDNN_ZERO_PAD"
        self.add(f"RESAMPLE_{direction}", **tensors, **settings)

    def buffers(self):
        return [t for t in self.tensors if not {"isVirtual", "isByValue"} & t.extra.keys()]

    def write(self):
        """Writes the log and the inputs. Gives what the tool says of the call."""
        for stale in self.folder.glob("*.after"):
            stale.unlink()
        passed = [t for t in self.tensors if "isVirtual" not in t.extra]
        graph = {"tensors": [t.json() for t in self.tensors], "nodes": self.nodes}
        logged = {"cudnnVersion": 92900, "operationGraph": graph, "engine": {"engineId": 0}}
        execute = record(
            "cudnnBackendExecute",
            HANDLE,
            "executionPlan: type=CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR:",
            "variantPack: type=CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR:",
            *(f"    Uid={t.uid}: location=dev; addr={t.uid << 36:#x};" for t in passed),
            "    Workspace: location=dev; addr=NULL_PTR;",
        )
        text = json.dumps(logged, separators=(",", ":"))
        drawing = record("cudnnBackendExecuteGraphVisualize", f"apiLog: type=json; val={text};")
        (self.folder / "graph.log").write_text(execute + drawing)
        for index, tensor in enumerate(self.buffers()):
            if tensor.data is not None:
                (self.folder / f"{index}.before").write_bytes(tensor.in_memory(tensor.data))
        (call,) = reference_tool(self.folder / "graph.log")
        return call

    def run(self, call, scratch=1 << 26, seconds=0, notes="reduces"):
        """`notes` says whether the engine "transforms" and "reduces" precision; None if unknown."""
        assert "reason" not in call, call["reason"]
        words = call["call"], self.folder, self.processor, scratch, seconds
        env = {} if notes is None else {"ENGINE_NOTES": notes}
        lines = reference_tool(self.folder / "graph.log", *words, env=env)
        outputs = [self.buffers()[call["tensors"][i]["buffer"]] for i in call["outputs"]]
        return outputs, lines

    def evaluate(self, **options):
        """The values and the error bounds of each output."""
        outputs, _ = self.run(self.write(), **options)
        results = {}
        for index, tensor in enumerate(outputs):
            pairs = np.fromfile(self.folder / f"{index}.expected")
            shape = tensor.dims if pairs.size == 2 * math.prod(tensor.dims) else (-1,)
            results[tensor] = pairs[::2].reshape(shape), pairs[1::2].reshape(shape)
        return results

    def compare(self, written, **options):
        """The comparison of each output, if a call had written these numbers."""
        call = self.write()
        for tensor, numbers in written.items():
            path = self.folder / f"{self.buffers().index(tensor)}.after"
            path.write_bytes(tensor.in_memory(numbers))
        return dict(zip(*self.run(call, **options), strict=True))

    def check(self, expected, scratch=1 << 15):
        """Asserts that the reference has these values however it is sliced, that it accepts them,
        and that it finds a fault in one element of each output."""
        for options in ({}, {"scratch": scratch}):
            results = self.evaluate(**options)
            assert results.keys() == expected.keys()
            for tensor, numbers in expected.items():
                np.testing.assert_allclose(results[tensor][0], numbers, rtol=1e-9, atol=1e-10)
        for tensor, found in self.compare(expected).items():
            assert found["compared"] == np.count_nonzero(~np.isnan(expected[tensor]))
            assert found["wrong"] == 0
        faulty = {tensor: np.array(numbers, float) for tensor, numbers in expected.items()}
        places = {tensor: np.nanargmax(abs(numbers)) for tensor, numbers in faulty.items()}
        for tensor, place in places.items():
            faulty[tensor].flat[place] *= 0.25 if "8" in tensor.kind else 0.75
        for tensor, found in self.compare(faulty, scratch=scratch).items():
            assert (found["wrong"], found["worst"]) == (1, places[tensor])


def attention_forward(graph, q, k, v, scale, causal=False, dropout=0):
    """The frontend's graph of many operations. Gives the output and the statistics."""
    scores = masked_scores(graph, q, k, scale, causal)
    rows = [*scores.dims[:3], 1]
    largest = graph.reduce("MAX", scores, graph.virtual(rows))
    weights = graph.pointwise("EXP", graph.pointwise("SUB", scores, largest))
    total = graph.reduce("ADD", weights, graph.virtual(rows))
    stats = graph.pointwise("ADD", largest, graph.pointwise("LOG", total), graph.tensor(rows))
    p = graph.pointwise("DIV", weights, total, graph.virtual(scores.dims, q.kind))
    if dropout:
        mask = graph.virtual(scores.dims)
        graph.add("RNG", Y=mask, distribution=0, bernoulli_dist_probability=1 - dropout)
        p = graph.pointwise("MUL", graph.pointwise("MUL", p, mask), graph.scalar(1 / (1 - dropout)))
    return graph.matmul(p, v, graph.tensor([*q.dims[:3], v.dims[3]], q.kind)), stats


def attention_backward(graph, q, k, v, o, d_o, stats, scale, causal=False):
    """Likewise. Gives dQ, dK and dV."""
    row_sum = graph.reduce("ADD", graph.pointwise("MUL", d_o, o), graph.virtual(stats.dims))
    row_sum = graph.pointwise("MUL", row_sum, graph.scalar(1), graph.tensor(stats.dims))
    scores = masked_scores(graph, q, k, scale, causal)
    p = graph.pointwise("EXP", graph.pointwise("SUB", scores, stats))
    d_p = graph.matmul(d_o, graph.transposed(v, "FLOAT"))
    d_s = graph.pointwise("MUL", graph.pointwise("SUB", d_p, row_sum), p)
    d_s = graph.pointwise("MUL", d_s, graph.scalar(scale))
    d_q = graph.pointwise("IDENTITY", graph.matmul(d_s, k), y=graph.tensor(q.dims, q.kind))

    def over_heads(a, b, like):
        each = graph.virtual([*q.dims[:2], *like.dims[2:]], q.kind)
        graph.matmul(graph.transposed(a, q.kind), b, each)
        return graph.reduce("ADD", each, graph.tensor(like.dims, q.kind))

    return d_q, over_heads(d_s, q, k), over_heads(p, d_o, v)


def masked_scores(graph, q, k, scale, causal):
    scores = graph.matmul(q, graph.transposed(k, "FLOAT"))
    scores = graph.pointwise("MUL", scores, graph.scalar(scale))
    if not causal:
        return scores
    row, column = (graph.pointwise("GEN_INDEX", scores, axis=axis) for axis in (2, 3))
    seen = graph.pointwise("CMP_GE", row, column, graph.virtual(scores.dims, "BOOLEAN"), "BOOLEAN")
    return graph.pointwise("BINARY_SELECT", scores, graph.scalar(-math.inf), T=seen)
