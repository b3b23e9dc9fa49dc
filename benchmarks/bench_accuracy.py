"""Sets the times of `replay --bench` beside those of PyTorch's profiler. Options go to replay."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import CUDNNLOG


def main() -> None:
    script = [sys.executable, str(Path(__file__).with_name("profile_convolutions.py"))]
    with tempfile.TemporaryDirectory() as folder:
        log = f"{folder}/cudnn.log"
        logging = {**os.environ, "CUDNN_LOGLEVEL_DBG": "3", "CUDNN_LOGDEST_DBG": log}
        subprocess.check_output(script, env=logging)
        replay = [str(CUDNNLOG), "replay", "--bench", "--json", *sys.argv[1:], log]
        timings = json.loads(subprocess.check_output(replay))["timings"]
    for timing, theirs in zip(timings, json.loads(subprocess.check_output(script)), strict=True):
        ours = timing["seconds"] * 1e6
        excess = ours / theirs - 1
        print(f"{timing['kind']:28} {ours:7.1f} us, profiler {theirs:7.1f} us: {excess:+.1%}")


if __name__ == "__main__":
    main()
