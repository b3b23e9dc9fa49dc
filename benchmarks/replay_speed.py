"""usage: replay_speed.py [REPLAY_OPTION]...

On a GPU: replays an inference loop, repeated to 100,000 computing calls, and times the fill kernel.
"""

import json
import math
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import BUILD, CORPUS, CUDNNLOG, side_by_side, unpack

WANTED_CALLS = 100_000
COMPUTING = ("cudnnBackendExecute", "cudnnBatchNormalizationForwardInference")


def computing_calls(command: str) -> int:
    result = json.loads(subprocess.check_output(f"{command} --json", shell=True))
    return sum(int(result["functions"][name]) for name in COMPUTING)


def main() -> None:
    text = unpack(CORPUS / "h100/inference_loop.log.zst")
    replay = shlex.join([str(CUDNNLOG), "replay", *sys.argv[1:]])
    with tempfile.TemporaryDirectory() as folder:
        once, long = Path(folder, "once.log"), Path(folder, "long.log")
        once.write_bytes(text)
        calls_once = computing_calls(f"{replay} {once}")
        with long.open("wb") as out:
            out.writelines([text] * math.ceil(WANTED_CALLS / calls_once))
        calls = computing_calls(f"{replay} {long}")
        commands = {"once": f"{replay} {once}", "long": f"{replay} {long}"}
        times = side_by_side(commands | {"plan": f"{replay} --dry-run {long}"}, rounds=3)
        size = long.stat().st_size
    # The single copy takes the start-up: loading cuDNN, opening the GPU, building the plans.
    rate = (calls - calls_once) / (times["long"] - times["once"])
    print(f"{calls:,} computing calls in {size / 1e9:.2f} GB: {times['long']:.2f} s")
    print(f"of that, start-up {times['once']:.2f} s and parsing {times['plan']:.2f} s")
    print(f"{rate:,.0f} computing calls a second, without the start-up", flush=True)
    subprocess.run([BUILD / "kernel_speed"], check=True)


if __name__ == "__main__":
    main()
