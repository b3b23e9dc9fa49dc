"""Writes long logs in which one logged execution comes in many sizes."""

import re
from pathlib import Path

STEPS = Path(__file__).parent / "data" / "jobs"


def stepper(name, numbers_for, logged_size):
    """Gives a function from a size to the text of one execution."""
    text = (STEPS / name).read_text()
    text = text[text.index("I! CuDNN (v91900 56) function cudnnBackendExecute() called") :]
    logged = [str(number) for number in numbers_for(logged_size)]
    pattern = rf"(?<=[\[,])({'|'.join(logged)})(?=[\],])"
    form = re.sub(pattern, lambda found: f"%({logged.index(found[0])})d", text)
    return lambda size: form % {str(i): number for i, number in enumerate(numbers_for(size))}


convolution = stepper("convolution-step.log", lambda n: (n, n * n, 4 * n * n, 16 * n * n), 62)
attention = stepper(
    "attention-step.log", lambda n: (n, 4 * n, 128 * n, 512 * n, n * n, 4 * n * n), 384
)


def with_engine(step, engine):
    return re.sub(r"(engine_id: type=int; val=)\d+", rf"\g<1>{engine}", step)


def with_status(step, status):
    return step.replace("CUDNN_STATUS_SUCCESS (0)", f"CUDNN_STATUS_{status} (5000)")
