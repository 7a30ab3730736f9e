"""Trains a PyTorch network that cleans a sinogram, on a loss in the image: the gradient passes back through FBP.

./run peers examples/train_through_projector.py
"""

import numpy as np
import torch
from torch import nn

import elsa

SIZE = 48


def foams(seeds: range) -> torch.Tensor:
    slices = [elsa.Phantom.foam(3 * SIZE, 1, seed).sample((SIZE, SIZE)) for seed in seeds]
    return torch.from_numpy(np.stack(slices)[:, None])


def main() -> None:
    torch.manual_seed(0)
    projector = elsa.Projector(elsa.ParallelBeam(elsa.half_turn(60), columns=70), shape=(SIZE, SIZE))
    project, reconstruct = elsa.torch.as_module(projector), elsa.torch.as_module(elsa.Fbp(projector))
    noise = nn.Sequential(nn.Conv2d(1, 8, 5, padding=2), nn.ReLU(), nn.Conv2d(8, 1, 5, padding=2))

    def error(truth: torch.Tensor, learned: bool = True) -> torch.Tensor:
        sinogram = project(truth)
        sinogram = sinogram + 4 * torch.randn_like(sinogram)
        return nn.functional.mse_loss(reconstruct(sinogram - noise(sinogram) if learned else sinogram), truth)

    training, test = foams(range(16)), foams(range(16, 24))
    optimizer = torch.optim.Adam(noise.parameters(), 3e-3)
    for step in range(200):
        optimizer.zero_grad()
        error(training[step % 4 :: 4]).backward()
        optimizer.step()
    print(f"squared error on unseen images: {error(test, learned=False):.3f} before, {error(test):.3f} after")


if __name__ == "__main__":
    main()
