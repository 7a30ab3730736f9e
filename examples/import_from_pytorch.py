"""Exports a PyTorch network to ONNX, runs it in elsa, and fine-tunes it on a scan.

./run peers examples/import_from_pytorch.py
"""

import tempfile
from pathlib import Path

import torch
from torch import nn

import elsa
from elsa import ml


def main(path: Path) -> None:
    torch.manual_seed(0)
    layers = [nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.Conv2d(16, 16, 3, padding=1), nn.ReLU()]
    network = nn.Sequential(*layers, nn.Conv2d(16, 1, 3, padding=1)).eval()
    torch.onnx.export(network, (torch.zeros(1, 1, 32, 32),), path, verbose=False)

    # The imported model takes any batch and any image size.
    images = torch.randn(2, 1, 50, 70)
    difference = ml.from_onnx(path).predict(images) - network(images).detach().numpy()
    print(f"largest difference from PyTorch: {abs(difference).max():.1e}")

    # The same as: elsa denoise scan.h5 -o clean.tif --model network.onnx --steps 300
    scan, truth = elsa.simulate("shepp-logan", size=96, slices=4, photons=200)
    for name, volume in (("FBP", elsa.reconstruct(scan)), ("fine-tuned", elsa.denoise(scan, model=path, steps=300))):
        print(f"{name}: {elsa.volume_psnr(volume, truth):.1f} dB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder) / "network.onnx")
