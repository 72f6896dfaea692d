"""Compare two ways to compute a Jacobian. Usage: python jacobian_sweep.py [FOLDER]"""

import sys

import peakscope
import torch
from torch import nn


def build(batch_size: int, device: str) -> tuple[nn.Module, torch.Tensor]:
    model = nn.Sequential(nn.Linear(64, 256), nn.Tanh(), nn.Linear(256, 1)).to(device)
    return model, torch.randn(batch_size, 64, device=device)


def row_by_row(model: nn.Module, inputs: torch.Tensor) -> object:
    parameters = list(model.parameters())
    return [torch.autograd.grad(output, parameters, retain_graph=True) for output in model(inputs).flatten()]


def batched(model: nn.Module, inputs: torch.Tensor) -> object:
    outputs = model(inputs).flatten()
    rows = torch.eye(len(outputs), device=inputs.device)
    return torch.autograd.grad(outputs, list(model.parameters()), rows, is_grads_batched=True)


result = peakscope.sweep(
    sys.argv[1] if len(sys.argv) > 1 else "profiles/jacobian",
    methods={"row_by_row": row_by_row, "batched": batched},
    models={"mlp": build},
    batch_sizes=[8, 32],
    overwrite=True,
)
print(f"\nThe comparison is at {result.index}")
