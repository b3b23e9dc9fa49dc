"""Times a program under `record` beside the same program logging to a plain file.

usage: record_overhead.py [ROUNDS COMMAND...]
The default is a program that does nothing but make cuDNN write records.
"""

import ctypes
import shlex
import sys
import tempfile

from measure import CUDNNLOG, side_by_side

CALLS = 300_000


def write_records() -> None:
    cudnn = ctypes.CDLL("libcudnn.so.9")
    tensor = ctypes.c_void_p()
    cudnn.cudnnCreateTensorDescriptor(ctypes.byref(tensor))
    for call in range(CALLS):
        cudnn.cudnnSetTensor4dDescriptor(tensor, 0, 0, call % 64 + 1, 64, 56, 56)


def main() -> None:
    rounds, *words = sys.argv[1:] or ["11", sys.executable, __file__, "--write"]
    program = shlex.join(words)
    with tempfile.TemporaryDirectory() as folder:
        # Each run has its own files, since removing a large one takes time.
        record = f"{CUDNNLOG} record -o {folder}/$$"
        times = side_by_side(
            {
                "plain file": f"CUDNN_LOGLEVEL_DBG=3 CUDNN_LOGDEST_DBG={folder}/%i {program}",
                "record": f"{record} -- {program}",
                "record --keep 10M": f"{record} --keep 10M -- {program}",
            },
            int(rounds),
        )
    for name, seconds in times.items():
        print(f"{name:18} {seconds:6.2f} s {seconds / times['plain file'] - 1:+.1%}")


if __name__ == "__main__":
    write_records() if sys.argv[1:] == ["--write"] else main()
