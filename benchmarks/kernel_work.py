"""As work.py, for each kernel alone: its rates of arithmetic and of memory traffic.

Arithmetic is the multiplications and additions of the sums themselves, without Winograd's transforms and without
finding places and weights. Traffic is each input read and each output written once.
"""

import json
import math
import sys
from collections.abc import Callable
from functools import partial

from work import milliseconds, noise

import elsa
from elsa import ml

# One call's milliseconds, operations and bytes.
Figures = tuple[float, float, float]
REPEATS = 6


def layers(
    unit: Callable[[], list], shape: tuple[int, ...], products: float, tensors: float, trained: bool = False
) -> Figures:
    """Of a unit that keeps its shape, as what further units add to a network.

    For each value of that shape it makes so many products, and moves so many values.
    """
    batch, channels, *image = shape
    conv = ml.Conv3D if len(image) == 3 else ml.Conv2D
    x = noise((batch, 1, *image))

    def time_of(count: int) -> float:
        units = [layer for _ in range(count) for layer in unit()]
        model = ml.Sequential((1, *image), [conv(channels, 1), *units, conv(1, 1)], device="cpu")
        model.compile("mse", ml.Sgd(1e-6))
        return milliseconds(lambda: model.train_on_batch(x, x) if trained else model.predict(x))

    values = math.prod(shape)
    return (time_of(1 + REPEATS) - time_of(1)) / REPEATS, 2 * products * values, 4 * tensors * values


def winograd(shape: tuple[int, ...], trained: bool = False) -> Figures:
    conv, depth = (ml.Conv3D, 3) if len(shape) == 5 else (ml.Conv2D, 1)
    products = 36 / 16 * depth * shape[1] * (3 if trained else 1)
    return layers(lambda: [conv(shape[1], 3, activation="relu")], shape, products, 5 if trained else 2, trained)


def planar() -> Figures:
    return layers(lambda: [ml.Conv2D(4, 3, dilation=2)], (1, 4, 512, 512), 9 * 4, 2)


def applied(work: Callable, given: tuple[int, ...], operations: float) -> Figures:
    x = noise(given)
    return milliseconds(lambda: work(x)), operations, 4 * (x.size + work(x).size)


def rays(
    beam: elsa.ParallelBeam | elsa.FanBeam | elsa.ConeBeam, shape: tuple[int, int, int], taps: int, back: bool
) -> Figures:
    """Each ray takes so many taps in each plane that it crosses."""
    projector = elsa.Projector(beam, shape, device="cpu")
    lines = projector(noise(shape)).shape
    return applied(projector.T if back else projector, lines if back else shape, 2 * taps * math.prod(lines) * shape[2])


def fdk() -> Figures:
    projector = elsa.Projector(cone(256, 360), (256,) * 3, device="cpu")
    return applied(partial(elsa.fbp, projector), (360, 256, 256), 2 * 4 * 360 * 256**3)


def fourier() -> Figures:
    """Rows are padded to 5120, and the grid has 3072² cells, of which half are used."""
    projector = elsa.Projector(elsa.ParallelBeam(elsa.half_turn(1800), 2048), (16, 2048, 2048), device="cpu")
    transforms = sum(count * 5 * length * math.log2(length) for count, length in ((900, 5120), (1536 + 1024, 3072)))
    return applied(partial(elsa.fbp, projector), (1800, 16, 2048), 16 * (transforms + 4 * 25 * 1800 * 2560))


def fan() -> elsa.FanBeam:
    return elsa.FanBeam(elsa.full_turn(720), 512, pixel_size=2, source_origin=1024, source_detector=2048)


def cone(size: int, views: int, tilt: float = 0) -> elsa.ConeBeam:
    return elsa.ConeBeam(elsa.full_turn(views), size, size, 2, 4 * size, 8 * size, tilt=tilt)


KERNELS: dict[str, Callable[[], Figures]] = {
    "Winograd, 16 channels at 512²": lambda: winograd((1, 16, 512, 512)),
    "Winograd, 64 channels at 256²": lambda: winograd((1, 64, 256, 256)),
    "Winograd, 16 channels at 64³": lambda: winograd((1, 16, 64, 64, 64)),
    "Winograd with both gradients, 64 channels at 8×64²": lambda: winograd((8, 64, 64, 64), trained=True),
    "Narrow, 16 channels to 1 and back at 512²": lambda: layers(
        lambda: [ml.Conv2D(1, 3), ml.Conv2D(16, 3)], (1, 16, 512, 512), 18, 2 + 2 / 16
    ),
    "Planar, 4 channels at 512²": planar,
    "Doubling and halving, 64 channels at 128²": lambda: layers(
        lambda: [ml.Conv2DTranspose(64, 2, stride=2), ml.MaxPooling2D()], (1, 64, 128, 128), 4 * 64, 10
    ),
    "PReLU, 32 channels at 1024²": lambda: layers(lambda: [ml.PRelu()], (1, 32, 1024, 1024), 0.5, 2),
    "Fourier FBP, 2048²": fourier,
    "FDK, 256³": fdk,
}
PAIRS: dict[str, Callable[[bool], Figures]] = {
    "Direct pair, 32×512²": lambda back: rays(elsa.ParallelBeam(elsa.half_turn(720), 512), (32, 512, 512), 2, back),
    "Columns along z, fans of 32×512²": lambda back: rays(fan(), (32, 512, 512), 2, back),
    "Columns along z, a cone of 128³": lambda back: rays(cone(128, 180), (128,) * 3, 4, back),
    "Fan, 512²": lambda back: rays(fan(), (1, 512, 512), 2, back),
    "Slanted rays, 128³": lambda back: rays(cone(128, 180, 0.05), (128,) * 3, 4, back),
}
for title, pair in PAIRS.items():
    KERNELS |= {f"{title}, projection": partial(pair, False), f"{title}, transpose": partial(pair, True)}


def rates(name: str) -> dict[str, float]:
    time, operations, traffic = KERNELS[name]()
    return {"GFLOP/s": 1e-6 * operations / time, "GB/s": 1e-6 * traffic / time}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
