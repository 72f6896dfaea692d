#!/usr/bin/env python3
"""Compare Peakscope's memory categories with PyTorch's own, block by block. Needs PyTorch.

Usage: categories.py PEAKSCOPE FOLDER

Records each model into FOLDER. PyTorch's labels are the ones that export_memory_timeline
writes. Blocks that it calls unknown, and those older than the trace, are left out.
"""

import collections
import json
import subprocess
import sys
from pathlib import Path

import torch
from torch import nn
from torch.profiler._memory_profiler import Action, TensorKey
from torch.utils.checkpoint import checkpoint

MOMENTS = 40


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norms = nn.ModuleList([nn.LayerNorm(width), nn.LayerNorm(width)])
        self.qkv = nn.Linear(width, 3 * width)
        self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))

    def forward(self, x):
        q, k, v = self.qkv(self.norms[0](x)).unflatten(-1, (3, 4, -1)).permute(2, 0, 3, 1, 4)
        x = x + ((q @ k.mT / 8).softmax(-1) @ v).transpose(1, 2).flatten(2)
        return x + self.mlp(self.norms[1](x))


class Gpt(nn.Module):
    def __init__(self, checkpointed=False):
        super().__init__()
        self.checkpointed = checkpointed
        self.embed = nn.Embedding(1000, 128)
        self.blocks = nn.ModuleList(Block(128) for _ in range(3))
        self.head = nn.Linear(128, 1000)

    def forward(self, tokens):
        x = self.embed(tokens)
        for block in self.blocks:
            x = checkpoint(block, x, use_reentrant=False) if self.checkpointed else block(x)
        return self.head(x).mT


class Unet(nn.Module):
    def __init__(self):
        super().__init__()

        def stage(inputs, outputs):
            return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU())

        self.down, self.middle, self.up = stage(3, 32), stage(32, 64), stage(96, 32)
        self.head = nn.Conv2d(32, 10, 1)

    def forward(self, images):
        skip = self.down(images)
        deep = nn.functional.interpolate(self.middle(nn.functional.max_pool2d(skip, 2)), scale_factor=2)
        return self.head(self.up(torch.cat([skip, deep], 1)))


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(1000, 256)
        self.lstm = nn.LSTM(256, 512, 2, batch_first=True)
        self.head = nn.Linear(512, 1000)

    def forward(self, tokens):
        return self.head(self.lstm(self.embed(tokens))[0]).mT


def token_batch():
    return torch.randint(1000, (8, 64)), torch.randint(1000, (8, 64))


def image_batch():
    return torch.randn(8, 3, 64, 64), torch.randint(10, (8, 64, 64))


CASES = {
    "gpt": (Gpt, torch.optim.AdamW, token_batch),
    "unet": (Unet, lambda parameters: torch.optim.SGD(parameters, 0.01, momentum=0.9), image_batch),
    "lstm": (Tagger, torch.optim.RMSprop, token_batch),
    "gpt-checkpointed": (lambda: Gpt(checkpointed=True), torch.optim.AdamW, token_batch),
}


def record(make_model, make_optimizer, make_batch, path):
    model = make_model()
    optimizer = make_optimizer(model.parameters())
    with torch.profiler.profile(profile_memory=True, record_shapes=True, with_stack=True) as profile:
        for _ in range(3):
            inputs, targets = make_batch()
            nn.functional.cross_entropy(model(inputs), targets).backward()
            optimizer.step()
            optimizer.zero_grad()
    profile.export_chrome_trace(str(path))
    return profile._memory_profile()


def labels_at(memory, time):
    """PyTorch's label for each live block, by its allocation time."""
    live = {}
    for when, action, (key, version), _ in memory.timeline:
        if when > time or not isinstance(key, TensorKey):
            continue
        if action == Action.CREATE:
            live[key] = (when, memory._categories.get(key, version))
        elif action == Action.INCREMENT_VERSION and key in live:
            live[key] = (live[key][0], memory._categories.get(key, version + 1))
        elif action == Action.DESTROY:
            live.pop(key, None)
    return {when: category.name.lower() for when, category in live.values() if category}


def ask(peakscope, *arguments):
    return json.loads(subprocess.check_output([peakscope, *map(str, arguments), "--format", "json"]))


def compare(holders, memory, origin, pairs):
    labels = labels_at(memory, origin + holders["time_ns"])
    for block in holders["largest_blocks"]:
        if theirs := labels.get(origin + block["allocated_at_ns"]):
            pairs[theirs, block["category"]] += block["bytes"]


def summary(pairs):
    total = sum(pairs.values())
    misses = [
        f"{a} as {b} {size / total:.1%}" for (a, b), size in pairs.most_common() if a != b and size > total / 1000
    ]
    return f"{sum(size for (a, b), size in pairs.items() if a == b) / total:.1%} ({', '.join(misses) or 'no misses'})"


def main(peakscope, folder):
    for name, case in CASES.items():
        path = Path(folder) / f"{name}.json"
        memory = record(*case, path)
        info = ask(peakscope, "info", path)
        at_peak, throughout = collections.Counter(), collections.Counter()
        for moment in range(MOMENTS):
            time = info["duration_ns"] * moment // MOMENTS
            device = ask(peakscope, "memory", path, "--limit", 0, "--at", f"{time}ns")["devices"][0]
            compare(device["at_time"], memory, info["start_unix_ns"], throughout)
        compare(device["at_peak"], memory, info["start_unix_ns"], at_peak)
        print(f"{name}: at the peak {summary(at_peak)}; at {MOMENTS} even moments {summary(throughout)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
