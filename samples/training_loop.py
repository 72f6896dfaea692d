"""Profile a training loop with a schedule. Usage: python training_loop.py [FOLDER]"""

import sys

import peakscope
import torch
from torch import nn

model = nn.Sequential(nn.Linear(256, 1024), nn.GELU(), nn.Linear(1024, 10))
optimizer = torch.optim.AdamW(model.parameters())


@peakscope.scope
def load_batch() -> tuple[torch.Tensor, torch.Tensor]:
    return torch.randn(512, 256), torch.randint(10, (512,))


folder = sys.argv[1] if len(sys.argv) > 1 else "profiles/training"
schedule = peakscope.schedule(skip_first=1, warmup=1, active=4)
with peakscope.profile(folder, schedule=schedule, model=model, optimizer=optimizer, overwrite=True) as profile:
    for _epoch in range(2):
        profile.begin_epoch()
        for _ in range(8):
            inputs, labels = load_batch()
            with peakscope.scope("forward"):
                loss = nn.functional.cross_entropy(model(inputs), labels)
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            profile.step()

print(peakscope.load(profile.traces[-1]).memory())
print(f"\nThe reports are at {profile.report}")
