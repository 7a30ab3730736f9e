"""PyTorch's side of check.py: torch_step.py eager|compiled DEVICE PRECISION SIZE SECONDS prints one JSON object."""

import json
import sys
import time

import torch
from torch import nn


def convolutions(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(), nn.Conv2d(outputs, outputs, 3, padding=1), nn.ReLU()]


class Level(nn.Module):
    """One resolution of the U-Net, with all coarser ones inside it."""

    def __init__(self, inputs: int, width: int, depth: int) -> None:
        super().__init__()
        self.first = nn.Sequential(*convolutions(inputs, width))
        inner = Level(width, 2 * width, depth - 1) if depth > 1 else nn.Sequential(*convolutions(width, 2 * width))
        self.coarse = nn.Sequential(nn.MaxPool2d(2), inner, nn.ConvTranspose2d(2 * width, width, 2, stride=2))
        self.last = nn.Sequential(*convolutions(2 * width, width))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        fine = self.first(x)
        return self.last(torch.cat([fine, self.coarse(fine)], 1))


def milliseconds(mode: str, device: torch.device, precision: str, size: int, seconds: float) -> float:
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = precision != "float32"
    network = nn.Sequential(Level(1, 16, 3), nn.Conv2d(16, 1, 1)).to(device, memory_format=torch.channels_last)
    adam = torch.optim.Adam(network.parameters(), fused=True)
    batch = torch.rand(8, 1, size, size, pin_memory=device.type == "cuda")

    def loss_of(inputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        with torch.autocast(device.type, torch.bfloat16, enabled=precision == "bfloat16"):
            return nn.functional.mse_loss(network(inputs), targets)

    forward = torch.compile(loss_of, mode="reduce-overhead") if mode == "compiled" else loss_of

    def step() -> float:
        """As in elsa, it takes its batch from the host and gives its loss back."""
        start = time.perf_counter()
        adam.zero_grad()
        loss = forward(batch.to(device, non_blocking=True), batch.to(device, non_blocking=True))
        loss.backward()
        adam.step()
        loss.item()
        return time.perf_counter() - start

    for _ in range(5):
        step()
    times = [step()]
    while sum(times) < seconds:
        times.append(step())
    return 1000 * sum(times) / len(times)


if __name__ == "__main__":
    words = sys.argv[1:]
    taken = milliseconds(words[0], torch.device(words[1]), words[2], int(words[3]), float(words[4]))
    print(json.dumps({"milliseconds": taken}))
