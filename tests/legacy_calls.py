"""Writes the log of one legacy call, and holds its reference against expected results."""

import json
import subprocess

import numpy as np

from logs import HANDLE, array, record, tensor
from support import BUILD

FLOAT = 0


class Scalar(float):
    """A number that is passed by pointer, such as alpha."""


class Block:
    """A descriptor other than a tensor's."""

    def __init__(self, kind, /, **fields):
        self.kind, self.fields = kind, fields


def field_lines(name, value, address):
    """A tuple is a tensor's shape, an array is a buffer, and None is a null pointer."""
    if isinstance(value, tuple):
        return tensor(name, value)
    if isinstance(value, Block):
        lines = [line for item in value.fields.items() for line in field_lines(*item, 0)]
        return [f"{name}: type=cudnn{value.kind}Descriptor_t:", *("    " + x for x in lines)]
    if value is None and name.endswith("Desc"):
        return [f"{name}: type=cudnnTensorDescriptor_t; val=NULL_PTR;"]
    if value is None or isinstance(value, np.ndarray):
        return [f"{name}: location=dev; addr={'NULL_PTR' if value is None else hex(address)};"]
    if isinstance(value, Scalar):
        return [f"{name}: type=CUDNN_DATA_FLOAT; val={value:f};"]
    kind = "double" if isinstance(value, float) else "int"
    return [f"{name}: type={kind}; val={array(value) if isinstance(value, list) else value};"]


class Checker:
    def __init__(self, folder, processor):
        self.folder, self.processor = folder, processor
        self.generator = np.random.default_rng(1)

    def random(self, *shape, scale=1.0):
        return (scale * self.generator.normal(size=shape)).astype(np.float32).astype(np.float64)

    def tool(self, *words):
        command = [BUILD / "tests" / "reference", self.folder / "call.log", *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def describe(self, function, arguments):
        lines = [HANDLE]
        for number, (name, value) in enumerate(arguments.items()):
            lines += field_lines(name, value, 0x7F0000000000 + (number << 24))
        (self.folder / "call.log").write_text(record(function, *lines))
        return self.tool()[0]

    def write(self, tensor, suffix, numbers):
        kind = np.int32 if numbers.dtype.kind == "i" else np.float32
        numbers.astype(kind).tofile(self.folder / f"{tensor['buffer']}.{suffix}")

    def prepare(self, function, arguments, expected, earlier=None):
        """Arrays are in the order of memory. NaN is expected where the result is undefined.

        `earlier` has the inputs that the log does not name, or names differently."""
        program = self.describe(function, arguments)
        assert "reason" not in program, program["reason"]
        for stale in [*self.folder.glob("*.before"), *self.folder.glob("*.after")]:
            stale.unlink()
        given = arguments | (earlier or {})
        for each in program["tensors"]:
            if each["name"] in given:
                self.write(each, "before", given[each["name"]])
        outputs = [program["tensors"][index] for index in program["outputs"]]
        assert {output["name"] for output in outputs} == set(expected)
        return program, outputs

    def __call__(self, function, arguments, expected, earlier=None):
        """The reference has to give the expected values, and has to admit them."""
        program, outputs = self.prepare(function, arguments, expected, earlier)
        # So little memory makes the evaluator work in parts.
        self.tool(program["call"], self.folder, self.processor, 16000 + 400 * program["steps"])
        for number, output in enumerate(outputs):
            values = np.fromfile(self.folder / f"{number}.expected")[::2]
            offsets = np.tensordot(output["strides"], np.indices(output["dims"]), 1).ravel()
            wanted = np.ravel(expected[output["name"]])[offsets]
            np.testing.assert_allclose(values, wanted, 1e-5, 1e-6, err_msg=output["name"])
        self.admits(function, arguments, expected, earlier)

    def admits(self, function, arguments, expected, earlier=None, fault=0.25):
        """The right results pass, and a fault of this share of the largest value does not."""
        program, outputs = self.prepare(function, arguments, expected, earlier)
        for change in (0, fault):
            for output in outputs:
                numbers = np.array(expected[output["name"]], np.float64).ravel()
                numbers[np.nanargmax(abs(numbers))] *= 1 + change
                self.write(output, "after", numbers)
            results = self.tool(program["call"], self.folder, self.processor, 1 << 22)
            for output, result in zip(outputs, results, strict=True):
                assert result["wrong"] == (change != 0), output["name"]
                assert result["compared"] == np.isfinite(expected[output["name"]]).sum()
