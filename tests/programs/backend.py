"""cuDNN's graph API through ctypes. It needs no headers, so it serves newer versions too."""

import ctypes
import re
from pathlib import Path

HERE = Path(__file__).resolve().parent
DEFINITIONS = (HERE.parent.parent / "model/values/constants.def").read_text()
CONSTANTS = {name: int(n) for name, n in re.findall(r"CONSTANT\((\w+), (-?\d+),", DEFINITIONS)}
ITEM_TYPES = {
    "BACKEND_DESCRIPTOR": ctypes.c_void_p,
    "VOID_PTR": ctypes.c_void_p,
    "HANDLE": ctypes.c_void_p,
    "INT64": ctypes.c_int64,
    "DOUBLE": ctypes.c_double,
    "FLOAT": ctypes.c_float,
    "BOOLEAN": ctypes.c_bool,
    "CHAR": ctypes.c_char,
}
PLAIN_TYPES = {
    ctypes.c_void_p: "BACKEND_DESCRIPTOR",
    int: "INT64",
    float: "DOUBLE",
    bool: "BOOLEAN",
}


class Refused(Exception):
    pass


class Backend:
    def __init__(self, library):
        self.cudnn = ctypes.CDLL(library)
        self.last_uid = 0
        self.real_uids = []

    def check(self, status, what):
        if status != 0:
            reason = ctypes.create_string_buffer(1000)
            self.cudnn.cudnnGetLastErrorString(reason, ctypes.c_size_t(len(reason)))
            raise Refused(f"{what}: {status} {reason.value.decode()}")

    def create(self, kind):
        descriptor = ctypes.c_void_p()
        number = CONSTANTS[f"BACKEND_{kind}_DESCRIPTOR"]
        self.check(self.cudnn.cudnnBackendCreateDescriptor(number, ctypes.byref(descriptor)), kind)
        return descriptor

    def set(self, descriptor, name, value):
        """A value is an item or a list. A pair of a type and a value gives the type explicitly."""
        kind, value = value if isinstance(value, tuple) else (None, value)
        items = value if isinstance(value, (list, bytes)) else [value]
        kind = kind or PLAIN_TYPES[type(items[0])]
        items = [CONSTANTS[item] if isinstance(item, str) else item for item in items]
        array = (ITEM_TYPES.get(kind, ctypes.c_int32) * len(items))(*items)
        numbers = CONSTANTS[f"ATTR_{name}"], CONSTANTS[f"TYPE_{kind}"], ctypes.c_int64(len(items))
        self.check(self.cudnn.cudnnBackendSetAttribute(descriptor, *numbers, array), name)

    def make(self, kind, prefix=None, /, **attributes):
        descriptor = self.create(kind)
        for name, value in attributes.items():
            self.set(descriptor, f"{prefix or kind}_{name}", value)
        self.check(self.cudnn.cudnnBackendFinalize(descriptor), kind)
        return descriptor

    def operation(self, kind, **attributes):
        return self.make(f"OPERATION_{kind}", **attributes)

    def tensor(self, dims, data_type="HALF", **attributes):
        strides = [1] * len(dims)
        for i in reversed(range(len(dims) - 1)):
            strides[i] = strides[i + 1] * dims[i + 1]
        self.last_uid += 1
        if not attributes.get("IS_VIRTUAL") and "CONSTANT_VALUE" not in attributes:
            self.real_uids.append(self.last_uid)
        usual = {
            "DATA_TYPE": ("DATA_TYPE", f"DATA_{data_type}"),
            "DIMENSIONS": dims,
            "STRIDES": strides,
            "UNIQUE_ID": self.last_uid,
            "BYTE_ALIGNMENT": 16,
        }
        return self.make("TENSOR", **{**usual, **attributes})

    def virtual(self, dims, data_type="FLOAT"):
        return self.tensor(dims, data_type, IS_VIRTUAL=True)

    def constant(self, rank, data_type, value):
        """`value` is a ctypes number."""
        pointer = ("VOID_PTR", ctypes.addressof(value))
        return self.tensor([1] * rank, data_type, IS_BY_VALUE=True, CONSTANT_VALUE=pointer)

    def pointwise(self, mode, **tensors):
        function = self.make(
            "POINTWISE",
            MODE=("POINTWISE_MODE", f"POINTWISE_{mode}"),
            MATH_PREC=("DATA_TYPE", "DATA_FLOAT"),
        )
        return self.operation("POINTWISE", PW_DESCRIPTOR=function, **tensors)

    def graph(self, *operations, **attributes):
        return self.make("OPERATIONGRAPH", OPS=list(operations), **attributes)

    def plan(self, graph, **engine_attributes):
        """A stored device profile gives a plan with no GPU."""
        profile = (HERE / "device-profile.json").read_bytes()
        device = self.make("DEVICEPROP", JSON_REPRESENTATION=("CHAR", profile))
        engine = self.make("ENGINE", OPERATION_GRAPH=graph, DEVICEPROP=device, **engine_attributes)
        configuration = self.make("ENGINECFG", ENGINE=engine)
        return self.make("EXECUTION_PLAN", ENGINE_CONFIG=configuration, DEVICEPROP=device)

    def execute_plan(self, plan, first, overrides=None):
        """The execution is logged and fails. `overrides` has C++ vectors for the first tensor."""
        pack = self.create("VARIANT_PACK")
        pointers = [first + 256 * i for i in range(len(self.real_uids) + 1)]
        self.set(pack, "VARIANT_PACK_UNIQUE_IDS", self.real_uids)
        self.set(pack, "VARIANT_PACK_DATA_POINTERS", ("VOID_PTR", pointers[:-1]))
        self.set(pack, "VARIANT_PACK_WORKSPACE", ("VOID_PTR", pointers[-1]))
        for name, vector in (overrides or {}).items():
            self.set(pack, "VARIANT_PACK_OVERRIDE_UNIQUE_IDS", self.real_uids[:1])
            numbers = CONSTANTS[f"ATTR_VARIANT_PACK_OVERRIDE_{name}"], CONSTANTS["TYPE_VOID_PTR"]
            items = ctypes.c_int64(1), (ctypes.c_void_p * 3)(*vector)
            self.check(self.cudnn.cudnnBackendSetAttribute(pack, *numbers, *items), name)
        self.check(self.cudnn.cudnnBackendFinalize(pack), "VARIANT_PACK")
        self.cudnn.cudnnBackendExecute(None, plan, pack)
        self.cudnn.cudnnBackendDestroyDescriptor(pack)

    def execute(self, graph, **engine_attributes):
        memory = ctypes.create_string_buffer(256 * (len(self.real_uids) + 2))
        first = -ctypes.addressof(memory) % 256 + ctypes.addressof(memory)
        self.execute_plan(self.plan(graph, **engine_attributes), first)
