"""usage: training_steps.py resnet50|lstm

For each line of input, it trains for a quarter of a second and prints a step's mean time in ms.
"""

import sys
import time
from collections.abc import Callable

import torch
import torchvision


def resnet50() -> Callable[[], None]:
    model = torchvision.models.resnet50().cuda().to(memory_format=torch.channels_last)
    images = torch.randn(64, 3, 224, 224, device="cuda").to(memory_format=torch.channels_last)
    labels = torch.randint(1000, (64,), device="cuda")
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001)

    def step() -> None:
        optimizer.zero_grad()
        with torch.autocast("cuda"):
            loss = torch.nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()

    return step


def lstm() -> Callable[[], None]:
    model = torch.nn.LSTM(15, 64, num_layers=4, batch_first=True).cuda()
    inputs = torch.randn(32, 20, 15, device="cuda")
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001)

    def step() -> None:
        optimizer.zero_grad()
        model(inputs)[0].square().mean().backward()
        optimizer.step()

    return step


def milliseconds(step: Callable[[], None]) -> float:
    start, steps = time.perf_counter(), 0
    while time.perf_counter() - start < 0.25:
        step()
        steps += 1
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1000 / steps


if __name__ == "__main__":
    chosen = {"resnet50": resnet50, "lstm": lstm}[sys.argv[1]]()
    for _ in sys.stdin:
        print(milliseconds(chosen), flush=True)
