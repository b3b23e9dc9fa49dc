"""Builds the log of one graph execution from a few lines of Python."""

import json
import math
import re

from support import DATA

TEMPLATE = (DATA / "constant_tensor.log").read_text()


class Graph:
    def __init__(self):
        self.tensors = {}
        self.nodes = []

    def tensor(self, dims, data_type="HALF", **more):
        name = str(1000 + len(self.tensors))
        self.tensors[name] = {
            "name": name,
            "dataType": f"CUDNN_DATA_{data_type}",
            "dim": dims,
            "stride": [math.prod(dims[i + 1 :]) for i in range(len(dims))],
            **more,
        }
        return name

    def virtual(self, dims):
        return self.tensor(dims, "FLOAT", isVirtual=True)

    def scalar(self, value):
        return self.tensor([1, 1, 1, 1], "FLOAT", isByValue=True, value=value)

    def dims(self, name):
        return self.tensors[name]["dim"]

    def output(self, name):
        self.tensors[name]["isVirtual"] = False
        return name

    def node(self, operation, **attributes):
        kind = f"CUDNN_BACKEND_OPERATION_{operation}_DESCRIPTOR"
        self.nodes.append({"operation": kind, **attributes})

    def pointwise(self, mode, x, b=None, **more):
        y = self.virtual(self.dims(x))
        operands = {"X": x, "Y": y} | ({"B": b} if b else {})
        self.node("POINTWISE", pointwiseMode=f"CUDNN_POINTWISE_{mode}", **operands, **more)
        return y

    def matmul(self, a, b):
        c = self.virtual([*self.dims(a)[:-1], self.dims(b)[-1]])
        self.node("MATMUL", matA=a, matB=b, matC=c)
        return c

    def reduce(self, mode, x, axis=-1):
        dims = list(self.dims(x))
        dims[axis] = 1
        y = self.virtual(dims)
        self.node("REDUCTION", reductionOp=f"CUDNN_REDUCE_TENSOR_{mode}", X=x, Y=y)
        return y

    def log(self):
        def replace(match):
            document = json.loads(match[2])
            graph = document["operationGraph"]
            graph["tensors"], graph["nodes"] = list(self.tensors.values()), self.nodes
            return match[1] + json.dumps(document, separators=(",", ":"))

        return re.sub(r'(type=json; val=)(\{.*"operationGraph".*\})', replace, TEMPLATE)
