"""A program that makes descriptor calls in the real cuDNN, which need no GPU.

usage: talker.py LIBRARY STEP...
A step is a number of calls to make, or: fork, detach, spawn, exec, wait (for input), say, kill.
Call number n sets a tensor whose first dimension is n.
"""

import ctypes
import os
import signal
import subprocess
import sys

library, *steps = sys.argv[1:]
cudnn = ctypes.CDLL(library)
tensor = ctypes.c_void_p()
cudnn.cudnnCreateTensorDescriptor(ctypes.byref(tensor))
made = 0


def make_calls(count):
    global made
    ints = ctypes.c_int * 4
    for _ in range(count):
        made += 1
        cudnn.cudnnSetTensorNdDescriptor(tensor, 0, 4, ints(made, 1, 1, 1), ints(1, 1, 1, 1))


for step in steps:
    if step == "fork":
        if os.fork() == 0:
            make_calls(3)
            os._exit(0)
        os.wait()
    elif step == "detach":
        if os.fork() != 0:
            os._exit(0)
    elif step == "spawn":
        subprocess.run([sys.executable, __file__, library, "5"], check=True)
    elif step == "exec":
        os.execv(sys.executable, [sys.executable, __file__, library, "2"])
    elif step == "wait":
        sys.stdin.readline()
    elif step == "say":
        print(os.getpid(), flush=True)
    elif step == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    else:
        make_calls(int(step))
