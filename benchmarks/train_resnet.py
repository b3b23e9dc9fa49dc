"""Trains a ResNet-18 for a while, as a program for record_overhead.py to time."""

import timm
import torch

STEPS = 400

net = timm.create_model("resnet18").cuda()
images = torch.randn(32, 3, 224, 224, device="cuda")
for _ in range(STEPS):
    with torch.autocast("cuda"):
        net(images).sum().backward()
torch.cuda.synchronize()
