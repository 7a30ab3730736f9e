"""Learned Primal-Dual beside TV and FBP + U-Net, in the ellipse setting of Adler and Öktem (2018).

./run peers benchmarks/ellipses.py [--minutes M] [--folder FOLDER]

The networks train side by side, each on one thread for the same time, on ellipses that are drawn anew for every step.
"""

import argparse
import multiprocessing
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import elsa
from elsa import ml

SIZE = 128
BEAM = elsa.ParallelBeam(elsa.half_turn(30), columns=182)
PROJECTOR = elsa.Projector(BEAM, (SIZE, SIZE), device="cpu")
# The seeds of the phantoms. Training takes those from 1000 on.
TUNING, TEST = range(16), range(100, 200)
# Each network with its learning rate: a little under the best one of short runs, judged on the tuning set.
NETWORKS: dict[str, tuple[Callable[[], ml.Model], float]] = {
    "FBP + U-Net": (lambda: ml.models.fbp_unet(PROJECTOR, filter="hann", scale=0.3, device="cpu"), 0.01),
    "Learned Primal-Dual": (lambda: ml.models.learned_primal_dual(PROJECTOR, scale=0.3, device="cpu"), 0.015),
}


def draw(seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Exact line integrals with noise of 5% of their mean size, and the image."""
    phantom = elsa.Phantom.ellipses(SIZE, seed)
    lines = phantom.project(BEAM)[:, 0]
    noise = np.random.default_rng(seed).standard_normal(lines.shape, np.float32)
    return lines + 0.05 * np.abs(lines).mean() * noise, phantom.sample((SIZE, SIZE))


def psnr(image: np.ndarray, truth: np.ndarray) -> float:
    return float(10 * np.log10(np.ptp(truth) ** 2 / np.mean((image - truth) ** 2)))


def scores(method: Callable[[np.ndarray], np.ndarray], seeds: range) -> np.ndarray:
    return np.array([psnr(method(lines), truth) for lines, truth in map(draw, seeds)])


def train(name: str, minutes: float, folder: Path) -> Path:
    """A model that the folder has already is not trained again."""

    def batch(step: int) -> tuple[np.ndarray, np.ndarray]:
        lines, truth = draw(1000 + step)
        return lines[None, None], truth[None, None]

    path = folder / f"{name} {minutes:g} minutes.safetensors"
    if not path.exists():
        make, rate = NETWORKS[name]
        with elsa.ThreadLimit(1):
            model = make()
            model.compile("mse", ml.Muon(rate, schedule=ml.Schedule.one_cycle(warm_up=0.05)))
            model.fit(batch, steps_per_epoch=1 << 30, seconds=60 * minutes, progress=False)
        model.save(path)
        print(f"{name}: {model.steps} steps", flush=True)
    return path


def tuned_tv() -> Callable[[np.ndarray], np.ndarray]:
    """With the best multiple of its own weight. The ellipses can be negative, so it has no bound."""

    def tv(factor: float) -> Callable[[np.ndarray], np.ndarray]:
        return lambda y: elsa.tv(PROJECTOR, y, 300, weight=factor * elsa.tv_weight(PROJECTOR, y), progress=False)

    best = max(2 ** (np.arange(-1, 5) / 2), key=lambda factor: scores(tv(factor), TUNING).mean())
    print(f"TV: {best:.2f} times its own weight", flush=True)
    return tv(best)


def plot(methods: dict[str, Callable[[np.ndarray], np.ndarray]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(2.2 * (len(methods) + 1), 4.9), layout="constrained")
    for row, (lines, truth) in zip(figure.subplots(2, len(methods) + 1), map(draw, TEST), strict=False):
        images = {name: method(lines) for name, method in methods.items()}
        titled = {f"{name}, {psnr(image, truth):.1f} dB": image for name, image in images.items()} | {"Truth": truth}
        for axes, (title, image) in zip(row, titled.items(), strict=True):
            axes.imshow(image, cmap="gray", vmin=truth.min(), vmax=truth.max())
            axes.set_title(title, fontsize=9)
            axes.set_axis_off()
    figure.savefig(path, dpi=90)
    print(f"picture: {path}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--folder", type=Path, default=Path(__file__).resolve().parents[1] / "build" / "ellipses")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)

    def applying(path: Path) -> Callable[[np.ndarray], np.ndarray]:
        model = ml.load(path, device="cpu")
        return lambda y: elsa.apply_model(PROJECTOR, y, model)

    with multiprocessing.get_context("spawn").Pool(min(len(NETWORKS), elsa.thread_count())) as pool:
        paths = pool.starmap(train, [(name, options.minutes, options.folder) for name in NETWORKS])
    with elsa.ThreadLimit(1):
        learned = dict(zip(NETWORKS, map(applying, paths), strict=True))
        methods = {"FBP, Hann": lambda y: elsa.fbp(PROJECTOR, y, "hann"), "TV": tuned_tv()} | learned
        print("| Method | PSNR | Over TV | Better than TV on | An image takes |\n|---|---|---|---|---|")
        of_tv = scores(methods["TV"], TEST)
        for name, method in methods.items():
            gains = (own := of_tv if name == "TV" else scores(method, TEST)) - of_tv
            lines, start = draw(0)[0], time.process_time()
            for _ in range(5):
                method(lines)
            print(
                f"| {name} | {own.mean():.2f} dB | {gains.mean():+.2f} ± {gains.std(ddof=1) / len(TEST) ** 0.5:.2f} dB "
                f"| {(gains > 0).sum()} of {len(TEST)} | {200 * (time.process_time() - start):.0f} ms |"
            )
        plot(methods, options.folder / "ellipses.png")


if __name__ == "__main__":
    main()
