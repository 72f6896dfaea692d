"""A model whose memory peak is mostly activations. Usage: python deep_model.py FOLDER [--checkpoint]"""

import sys

import peakscope
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

blocks = nn.ModuleList(nn.Sequential(nn.Linear(128, 512), nn.GELU(), nn.Linear(512, 128)) for _ in range(8))
optimizer = torch.optim.Adam(blocks.parameters())


def forward(hidden: torch.Tensor) -> torch.Tensor:
    for block in blocks:
        hidden = checkpoint(block, hidden, use_reentrant=False) if "--checkpoint" in sys.argv else block(hidden)
    return hidden


with peakscope.profile(sys.argv[1], schedule=peakscope.schedule(), overwrite=True) as profile:
    for _ in range(5):
        forward(torch.randn(2048, 128)).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        profile.step()
