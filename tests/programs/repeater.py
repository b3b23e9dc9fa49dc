"""usage: repeater.py LIBRARY CASE [COUNT]

Makes computing calls in the real cuDNN, with no handle. See tests/preloaded/succeeding.c.
"""

import ctypes
import os
import random
import sys
import threading
from ctypes import byref, c_double, c_float, c_int, c_size_t, c_void_p

library, case, *rest = sys.argv[1:]
ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
cudnn = ctypes.CDLL(None)


def create(kind):
    descriptor = c_void_p()
    assert getattr(cudnn, f"cudnnCreate{kind}Descriptor")(byref(descriptor)) == 0
    return descriptor


def ints(*values):
    return (c_int * len(values))(*values)


def tensor(*dims):
    descriptor = create("Tensor")
    cudnn.cudnnSetTensor4dDescriptor(descriptor, 0, 0, *dims)
    return descriptor


def add(descriptor, address):
    one = byref(c_float(1))
    return cudnn.cudnnAddTensor(
        None, one, descriptor, c_void_p(address), one, descriptor, c_void_p(address + 0x100000)
    )


def steps(count):
    """Call n has the address n * 256."""
    descriptors = [tensor(n, 1, 1, 1) for n in (1, 2, 3)]
    for n in range(1, count + 1):
        add(descriptors[n % 3], n * 256)


def same_setup(count):
    """Every step sets up the same descriptor, and so does a forked child at the end."""
    for n in range(1, count + 1):
        descriptor = tensor(7, 7, 7, 7)
        add(descriptor, n * 256)
        cudnn.cudnnDestroyTensorDescriptor(descriptor)
    if os.fork() == 0:
        tensor(7, 7, 7, 7)
    else:
        os.wait()


def killed(count):
    steps(count)
    os.kill(os.getpid(), 9)


def closing(count):
    """It closes every file, and opens its own under the same numbers."""
    steps(count)
    os.closerange(3, 1024)
    own = os.memfd_create("own")
    for number in range(own + 1, 1024):
        os.dup2(own, number)
    steps(count)
    tensor(7, 7, 7, 7)
    assert os.fstat(own).st_size == 0


def weights(count):
    """Asks for the same weight again and again, while its RNN and its descriptor change."""
    rnn, dropout, matrix = create("RNN"), create("Dropout"), create("Tensor")
    handle, address = ctypes.create_string_buffer(1 << 16), c_void_p()
    cudnn.cudnnSetDropoutDescriptor(dropout, None, c_float(0), None, c_size_t(0), c_size_t(1))
    pick = random.Random(1).choice
    for n in range(1, count + 1):
        if n == 1 or pick([0, 1]):
            size = pick([4, 8])
            cudnn.cudnnSetRNNDescriptor_v8(
                rnn, 0, 2, 2, 0, 0, 0, 0, 0, 3, size, size, 1, dropout, 1
            )
        else:
            cudnn.cudnnSetTensor4dDescriptor(matrix, 0, 0, 1, 1, 1, 1)
        for part in pick([(0, 0, 0), (0, 0, 4), (4, 4, 0), (4, 4, 4)]):
            status = cudnn.linked_weight_query(
                *(handle, rnn, None, c_size_t(1 << 20), c_void_p(0x1000), c_size_t(part)),
                *(matrix, byref(address), None, None),
            )
            assert status == 0
        add(matrix, n * 256)


def threads(count):
    def work(size):
        for n in range(1, count + 1):
            descriptor = tensor(size, 1 + n % 50, 1, 1)
            add(descriptor, n * 256)
            cudnn.cudnnDestroyTensorDescriptor(descriptor)

    pool = [threading.Thread(target=work, args=(size,)) for size in (1, 2, 3, 4)]
    for thread in pool:
        thread.start()
    for thread in pool:
        thread.join()


def shuffled(count):
    """Between the calls, it changes, replaces and reuses their descriptors at random."""
    pick = random.Random(1).choice
    kinds = ["Tensor", "Filter", "Convolution", "Activation", "Dropout", "RNN", "RNNData"]
    d = {kind: create(kind) for kind in kinds}
    has_rnn = hasattr(cudnn, "cudnnSetRNNDescriptor_v8")

    def buffer():
        return c_void_p(pick([0, 0x1004, *range(0x10000, 0x90000, 0x1000)]))

    def factor():
        return byref(c_double(pick([1, 1 + 2**-20])))

    def replace(kind):
        getattr(cudnn, f"cudnnDestroy{kind}Descriptor")(d[kind])
        d[kind] = create(kind)
        changes[{"Tensor": 1, "Filter": 2, "Convolution": 3, "Activation": 6}[kind]]()

    changes = [
        lambda: cudnn.cudnnSetTensor4dDescriptor(
            d["Tensor"], pick([0, 1]), 1, 2, 3, 4, pick([4, -1])
        ),
        lambda: cudnn.cudnnSetTensorNdDescriptor(
            d["Tensor"], pick([0, 1]), 4, ints(2, 3, 4, 4), ints(pick([48, 64]), 16, 4, 1)
        ),
        lambda: cudnn.cudnnSetFilterNdDescriptor(d["Filter"], 0, 0, 4, ints(pick([1, 2]), 3, 1, 1)),
        lambda: cudnn.cudnnSetConvolution2dDescriptor(
            d["Convolution"], pick([0, 1]), 0, 1, 1, 1, 1, 1, 0
        ),
        lambda: cudnn.cudnnSetConvolutionMathType(d["Convolution"], pick([0, 1])),
        lambda: cudnn.cudnnSetConvolutionGroupCount(d["Convolution"], pick([1, 3])),
        lambda: cudnn.cudnnSetActivationDescriptor(d["Activation"], 3, 0, c_double(pick([1, 6]))),
        lambda: cudnn.cudnnSetDropoutDescriptor(
            d["Dropout"], None, c_float(pick([0, 0.5])), None, c_size_t(0), c_size_t(1)
        ),
        lambda: cudnn.cudnnSetRNNDataDescriptor(
            d["RNNData"], 0, 0, 5, 2, 4, ints(5, pick([2, 5])), None
        ),
        lambda: has_rnn
        and cudnn.cudnnSetRNNDescriptor_v8(
            d["RNN"], 0, pick([2, 3]), 2, 0, 0, 0, 0, 0, 4, 4, 4, 1, d["Dropout"], 1
        ),
        lambda: replace(pick(kinds[:4])),
    ]
    x, size = lambda: (d["Tensor"], buffer()), c_size_t(1 << 33)
    calls = [
        lambda: cudnn.cudnnAddTensor(None, factor(), *x(), factor(), *x()),
        lambda: cudnn.cudnnActivationForward(None, d["Activation"], factor(), *x(), factor(), *x()),
        lambda: cudnn.cudnnConvolutionForward(
            *(
                None,
                byref(c_double(1)),
                *x(),
                d["Filter"],
                buffer(),
                d["Convolution"],
                pick([0, 1]),
            ),
            *(buffer(), size, byref(c_double(0)), *x()),
        ),
        lambda: has_rnn
        and cudnn.cudnnRNNForward(
            *(None, d["RNN"], 0, buffer(), d["RNNData"], buffer(), d["RNNData"], buffer()),
            *(None, None, None, None, None, None, size, buffer(), size, None, size, None),
        ),
    ]
    for change in changes[:-1]:
        change()
    for _ in range(count):
        pick(changes)()
        call = pick(calls if has_rnn else calls[:2])  # cuDNN 7 crashes in the others
        for _ in range(4):
            call()


def executions(count):
    """Two plans take turns with new variant packs, and two of those override a shape."""
    import newest_graphs
    from backend import Backend

    backends = [Backend(None), Backend(None)]
    plans = [b.plan(newest_graphs.convolution(b), GLOBAL_INDEX=0) for b in backends]
    for n in range(1, count + 1):
        b, overrides = backends[n % 2], {}
        if n in (5, 7):
            rows = [(ctypes.c_int64 * 4)(*row) for row in ([n, 8, 4, 4], [128, 16, 4, 1])]
            inner = [(c_size_t * 3)(*(ctypes.addressof(r) + k for k in (0, 32, 32))) for r in rows]
            outer = [[ctypes.addressof(vector) + k for k in (0, 24, 24)] for vector in inner]
            overrides = dict(zip(("SHAPES", "STRIDES"), outer, strict=True))
        b.execute_plan(plans[n % 2], n << 20, overrides)


def own_callback(count):
    """Prints the functions whose records its callback gets."""
    kind = ctypes.CFUNCTYPE(None, c_int, c_void_p, c_void_p, ctypes.c_char_p)
    callback = kind(lambda level, data, _, text: print(level, data, text.split()[-2].decode()))
    tensor(1, 1, 1, 1)
    for mask in (0b1110, 0b0010, 0b1000, 0b0100, 0, 0xFF):
        assert cudnn.cudnnSetCallback(mask, c_void_p(mask + 1), callback) == 0
        for n in [*range(count), 1, 1]:
            cudnn.cudnnSetFilter4dDescriptor(create("Filter"), 0, 0, n, 1, 1, 1)
        given = c_int(), c_void_p(), c_void_p()
        assert cudnn.cudnnGetCallback(*map(byref, given)) == 0
        assert [given[1].value, given[2].value] == [mask + 1, ctypes.cast(callback, c_void_p).value]
        print("mask", given[0].value)
    cudnn.cudnnSetCallback(0, None, None)


def calling_callback(count):
    """Its callback calls cuDNN."""
    other, is_inside = create("Filter"), threading.Lock()

    @ctypes.CFUNCTYPE(None, c_int, c_void_p, c_void_p, ctypes.c_char_p)
    def callback(*_):
        if is_inside.acquire(blocking=False):
            cudnn.cudnnSetFilter4dDescriptor(other, 0, 0, 1, 1, 1, 1)
            is_inside.release()

    cudnn.cudnnSetCallback(0b1110, None, callback)
    steps(count)
    cudnn.cudnnSetCallback(0, None, None)


def last_error(_):
    reason = ctypes.create_string_buffer(1000)
    tensor(-1, 1, 1, 1)
    cudnn.cudnnGetLastErrorString(reason, c_size_t(len(reason)))
    print(reason.value.decode())
    descriptor = c_void_p()
    cudnn.cudnnBackendCreateDescriptor(0, byref(descriptor))
    print(cudnn.cudnnBackendSetAttribute(descriptor, 9999, 3, c_size_t(1), ints(0, 0)))


def labels(_):
    loss = create("CTCLoss")
    cudnn.cudnnSetCTCLossDescriptor(loss, 0)
    scores = create("Tensor")
    cudnn.cudnnSetTensorNdDescriptor(scores, 0, 3, ints(50, 2, 15), ints(30, 15, 1))
    cudnn.cudnnCTCLoss(
        *(None, scores, c_void_p(0x1000), ints(1, -7, 14), ints(1, 2), ints(50, 40)),
        *(c_void_p(0x9000), scores, c_void_p(0xA000), 0, loss, None, c_size_t(0)),
    )


globals()[case](int(rest[0]) if rest else 0)
