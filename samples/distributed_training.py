"""Data-parallel training in which rank 1 loads slowly. Usage: torchrun --nproc-per-node 2 distributed_training.py"""

import time

import peakscope
import torch
from torch import distributed, nn

distributed.init_process_group("gloo")
model = nn.parallel.DistributedDataParallel(nn.Linear(256, 256))
optimizer = torch.optim.SGD(model.parameters())


@peakscope.scope
def load_batch() -> torch.Tensor:
    time.sleep(0.05 if distributed.get_rank() == 1 else 0.001)
    return torch.randn(64, 256)


with peakscope.profile("run", schedule=peakscope.schedule(warmup=2), overwrite=True) as profile:
    for _ in range(6):
        model(load_batch()).sum().backward()
        optimizer.step()
        profile.step()
distributed.destroy_process_group()
