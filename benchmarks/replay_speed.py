"""usage: replay_speed.py [--beside OTHER_CUDNNLOG] [REPLAY_OPTION]...

On a GPU: replays an inference loop, repeated to 100,000 computing calls, and times the fill kernel.
Another build, such as the last release, takes turns with this one.
"""

import argparse
import json
import math
import shlex
import subprocess
import tempfile
from pathlib import Path

from measure import BUILD, CORPUS, CUDNNLOG, side_by_side, unpack

WANTED_CALLS = 100_000
COMPUTING = ("cudnnBackendExecute", "cudnnBatchNormalizationForwardInference")


def computing_calls(command: str) -> int:
    result = json.loads(subprocess.check_output(f"{command} --json", shell=True))
    return sum(int(result["functions"][name]) for name in COMPUTING)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--beside")
    arguments, options = parser.parse_known_args()
    builds = [str(CUDNNLOG), *filter(None, [arguments.beside])]
    replays = [shlex.join([build, "replay", *options]) for build in builds]
    text = unpack(CORPUS / "h100/inference_loop.log.zst")
    with tempfile.TemporaryDirectory() as folder:
        once, long = Path(folder, "once.log"), Path(folder, "long.log")
        once.write_bytes(text)
        calls_once = computing_calls(f"{replays[0]} {once}")
        copies = math.ceil(WANTED_CALLS / calls_once)
        with long.open("wb") as out:
            out.writelines([text] * copies)
        commands = [f"{replay} {log}" for log in (once, long) for replay in replays]
        times = side_by_side({command: command for command in commands}, rounds=3)
        print(f"{calls_once * copies:,} computing calls in {long.stat().st_size / 1e9:.2f} GB")
    for build, replay in zip(builds, replays, strict=True):
        # The single copy takes the start-up: loading cuDNN, opening the GPU, building the plans.
        start_up, whole = times[f"{replay} {once}"], times[f"{replay} {long}"]
        rate = calls_once * (copies - 1) / (whole - start_up)
        print(f"{build}: {whole:.2f} s, of which start-up {start_up:.2f} s; {rate:,.0f} calls/s")
    subprocess.run([BUILD / "kernel_speed"], check=True)


if __name__ == "__main__":
    main()
