"""Measures the figures of docs/denoising.md. All parts but `inclusions` and `large` need the folder ../shared."""

import argparse
import json
import logging
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from scans import Array, measured, write_tall
from scipy.ndimage import binary_erosion, gaussian_filter, generate_binary_structure
from work import SHARED

import elsa

ROOT = Path(__file__).resolve().parents[1]
WIDTHS = [0, *np.geomspace(0.3, 4, 12)]


def denoised(scan: Path, output: Path, *flags: str, command: str = "elsa") -> tuple[Array, dict[str, Any], float]:
    """The volume, the report and the seconds of the whole command."""
    start = time.perf_counter()
    words = [command, "denoise", str(scan), "-o", str(output), "--json", "--quiet", "--overwrite", *flags]
    report = json.loads(subprocess.check_output(words))
    return np.load(output), report, time.perf_counter() - start


def hard(options: argparse.Namespace, folder: Path) -> None:
    """The scans of hard_scans.py, as many at once as there are cores, with one thread each."""
    sys.path.append(str(SHARED / "peers"))
    import hard_scans

    if not (folder / "bone-usual.h5").exists():
        subprocess.run([sys.executable, "-B", hard_scans.__file__, folder, str(options.seed)], check=True)

    def row(name: str) -> list[float]:
        scan, output = folder / f"{name}.h5", folder / f"{name}.npy"
        truth = tifffile.imread(folder / f"{name.split('-')[0]}_truth.tif")
        noisy = elsa.reconstruct(scan, threads=1)
        fbp = hard_scans.score(noisy, truth)
        figures = [
            fbp,
            max(hard_scans.score(gaussian_filter(noisy, (w * z, w, w)), truth) for w in WIDTHS for z in (0, 1)),
        ]
        for side in options.sides:
            if side == "svmbir":
                stored = elsa.read_scan(scan)
                np.savez(output.with_suffix(".npz"), lines=elsa.line_integrals(stored), angles=stored.angles)
                peer = [
                    ROOT / ".env/svmbir/bin/python",
                    "-B",
                    ROOT / "benchmarks/mbir.py",
                    output.with_suffix(".npz"),
                    output,
                ]
                seconds = float(subprocess.check_output(list(map(str, peer))).split()[-1])
                figures += [hard_scans.score(np.load(output), truth), seconds]
            elif "/" in side:
                volume, _, seconds = denoised(scan, output, "--threads=1", command=side)
                figures += [hard_scans.score(volume, truth), seconds]
            else:
                volume, report, seconds = denoised(scan, output, "--threads=1", f"--effort={side}")
                solid = binary_erosion(
                    np.isclose(truth, np.median(truth[truth > 0.3 * truth.max()])), np.ones((3, 3, 3))
                )
                level = 100 * (volume[solid].mean() / truth[solid].mean() - 1) if solid.sum() > 1000 else np.nan
                figures += [
                    psnr := hard_scans.score(volume, truth),
                    seconds,
                    report["estimated_gain"] - (psnr - fbp),
                    level,
                ]
        print(f"| {name} |", *(f"{value:.2f} |" for value in figures), flush=True)
        return figures

    more = {effort: " Estimate's error, dB | Level's error, % |" for effort in ("quick", "normal", "best")}
    print("| Scan | FBP | Best blur |", *(f"{side} | Seconds |{more.get(side, '')}" for side in options.sides))
    names = options.scans or [f"{thing}-{kind}" for kind in hard_scans.CONDITIONS for thing in ("foam", "bone")]
    with ThreadPoolExecutor(elsa.thread_count()) as pool:
        print("| Mean |", *(f"{value:.2f} |" for value in np.mean(list(pool.map(row, names)), 0)))


def inclusions(options: argparse.Namespace, folder: Path) -> None:
    """Faint balls of radius 2. A place counts as found if it is brighter than 95% of the empty ones."""
    size, rows, contrasts = 192, 24, (0.05, 0.1, 0.15)
    random, angles = np.random.default_rng(options.seed), elsa.half_turn(288)
    x, z = np.arange(size) - (size - 1) / 2, np.arange(rows) - (rows - 1) / 2
    rod = elsa.Phantom([elsa.Ellipsoid(1, (0, 0, 0), (0.44 * size, 0.44 * size, 1e6))])
    print("| Within | Method |", *(f"Contrast {contrast:.0%} |" for contrast in contrasts))
    for scene, phantom in {"Foam": elsa.Phantom.foam(0.88 * size, rows, options.seed), "A plain rod": rod}.items():
        truth = phantom.sample((rows, size, size))
        level = np.median(truth[truth > 0.1 * truth.max()].round(4))
        free = binary_erosion(np.isclose(truth, level, rtol=0.01), generate_binary_structure(3, 1), 2)
        found = []
        for k, j, i in random.permutation(np.argwhere(free)):
            if free[k, j, i]:
                found.append((k, j, i))
                free[max(k - 5, 0) : k + 6, j - 5 : j + 6, i - 5 : i + 6] = False
        places, planted = np.array(found), random.choice([0, 0, *contrasts], len(found))
        lines = phantom.project(elsa.ParallelBeam(angles, size), rows) / level
        for (k, j, i), contrast in zip(places, planted, strict=True):
            across = x - (x[i] * np.cos(angles) - x[j] * np.sin(angles))[:, None, None]
            near = abs(z - z[k]) < 2
            lines[:, near] += 2 * contrast * np.sqrt(np.maximum(4 - across**2 - (z[near, None] - z[k]) ** 2, 0))
        counts = random.poisson(1000 * np.exp(-1.4 * lines / lines.max()))
        scan = elsa.Scan(counts, angles, flats=np.full((rows, size), 1000), darks=np.zeros((rows, size)))
        for name, volume, widths in [
            ("The best blur", elsa.reconstruct(scan), WIDTHS),
            ("TV", elsa.reconstruct(scan, method="tv", bounds=(0, None)), [0]),
            ("elsa", elsa.denoise(scan, effort=options.sides[0]), [0]),
        ]:
            shares = []
            for width in widths:
                values = gaussian_filter(volume, width)[tuple(places.T)]
                bright = values > np.quantile(values[planted == 0], 0.95)
                shares.append([bright[planted == contrast].mean() for contrast in contrasts])
            print(f"| {scene}, {len(places)} places | {name} |", *(f"{share:.0%} |" for share in max(shares, key=sum)))


def large(options: argparse.Namespace, folder: Path) -> None:
    """64 slices of 2048² from 1800 views, on all cores."""
    scan, truth = elsa.simulate(size=2048, slices=8, views=1800, photons=2000, seed=options.seed)
    write_tall(folder / "large.h5", scan, 64)
    print("| Side | PSNR | Seconds | Resident, MiB |")
    for side in options.sides:
        command, *flags = [side] if "/" in side else ["elsa", f"--effort={side}"]
        seconds, resident = measured("denoise", folder / "large.h5", "-o", folder / "v.npy", *flags, command=command)
        psnr = elsa.volume_psnr(np.array(np.load(folder / "v.npy", "r")[26:30]), truth[2:6])
        print(f"| {side} | {psnr:.2f} | {seconds:.0f} | {resident:.0f} |", flush=True)


def samples(options: argparse.Namespace, folder: Path) -> None:
    """The sample scans that have a truth."""
    for name, side in [(name, side) for name in ("foam", "bone") for side in options.sides]:
        volume, _, seconds = denoised(SHARED / "data" / f"{name}.h5", folder / "v.npy", f"--effort={side}")
        psnr = elsa.volume_psnr(volume, tifffile.imread(SHARED / "data" / f"{name}_truth.tif"))
        print(f"| {name}.h5 | {side} | {psnr:.2f} | {seconds:.0f} |", flush=True)


def pictures(options: argparse.Namespace, folder: Path) -> None:
    """Two real scans as FBP, under a blur and denoised, in build/."""
    from matplotlib.figure import Figure

    for name, scan, part, width, window in [
        ("dendrite", "dendrite_sinogram.h5", np.s_[0, 600:1000, 520:920], 2, (0.1, 99.9)),
        ("i13", "i13_tiff", np.s_[67, 20:140, 20:140], 1, (0.1, 96)),
    ]:
        stored = elsa.read_scan(SHARED / "data" / scan)
        noisy, volume = elsa.reconstruct(stored), elsa.denoise(stored)
        panels = {
            "FBP": noisy,
            f"Gaussian blur, σ = {width}": gaussian_filter(noisy, (0, width, width)),
            "elsa": volume,
        }
        figure = Figure(figsize=(10.8, 3.9), layout="constrained")
        low, high = np.percentile(list(panels.values())[1][part], window)
        for axes, (title, image) in zip(figure.subplots(1, 3), panels.items(), strict=True):
            axes.imshow(image[part], "gray", vmin=low, vmax=high, interpolation="nearest")
            axes.set(title=title, xticks=[], yticks=[])
            if name == "dendrite":
                print(f"| The liquid's deviation | {title} | {image[0, 700:800, 720:850].std():.3f} |")
        figure.savefig(ROOT / "build" / f"{name}.jpg", dpi=100, pil_kwargs={"quality": 88})


def main(arguments: list[str]) -> None:
    parts = {part.__name__: part for part in (hard, inclusions, large, samples, pictures)}
    parser = argparse.ArgumentParser(prog="./run bench restoration", description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--sides", nargs="+", default=["normal"], help="efforts, svmbir, or another release's command")
    parser.add_argument("--scans", nargs="+", help="of the hard ones, such as foam-usual")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--folder", type=Path, help="keeps the scans of one seed")
    options = parser.parse_args(arguments)
    logging.getLogger("elsa").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        for name in options.parts:
            parts[name](options, options.folder or Path(folder))
