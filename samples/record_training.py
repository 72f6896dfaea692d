#!/usr/bin/env python3
"""Record the sample trace: a small language model whose training loop leaks. Needs PyTorch.

Usage: record_training.py OUT.json.gz
"""

import sys

import torch
from torch import nn

WORDS, WIDTH = 2000, 128


def make_model() -> nn.Module:
    layers = [nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, batch_first=True) for _ in range(2)]
    return nn.Sequential(nn.Embedding(WORDS, WIDTH), *layers, nn.Linear(WIDTH, WORDS))


def remember_confidence(history: list[torch.Tensor], logits: torch.Tensor) -> None:
    history.append(logits.detach()[:2].softmax(-1))  # The leak: nothing ever empties the list.


def train_step(model: nn.Module, optimizer: torch.optim.Optimizer, history: list[torch.Tensor]) -> None:
    tokens = torch.randint(WORDS, (16, 64))
    logits = model(tokens)
    remember_confidence(history, logits)
    nn.functional.cross_entropy(logits.flatten(0, 1), tokens.flatten()).backward()
    optimizer.step()
    optimizer.zero_grad()


def main(path: str) -> None:
    model = make_model()
    optimizer = torch.optim.AdamW(model.parameters())
    history: list[torch.Tensor] = []
    with torch.profiler.profile(
        profile_memory=True,
        record_shapes=True,
        with_stack=True,
        schedule=torch.profiler.schedule(wait=0, warmup=1, active=4, repeat=1),
        on_trace_ready=lambda done: done.export_chrome_trace(path),
    ) as profile:
        for _ in range(5):
            train_step(model, optimizer, history)
            profile.step()


if __name__ == "__main__":
    main(sys.argv[1])
