"""Measures the figures of docs/real-scans.md: ./run peers benchmarks/scans.py [PART ...]

The parts are quality, rings, axis and streaming; the last needs 20 GB of disk.
"""

import argparse
import itertools
import logging
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import tifffile
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

import elsa

Array = NDArray[np.float32]


def best_blur(noisy: Array, truth: Array) -> float:
    """Within slices or in 3D, with the width that the truth shows to be best."""
    widths = [0, *np.geomspace(0.3, 6, 16)]
    return max(elsa.volume_psnr(gaussian_filter(noisy, (w * z, w, w)), truth) for w in widths for z in (0, 1))


def quality(options: argparse.Namespace) -> None:
    print("| Phantom | Slices | Photons | FBP | Best blur | Denoised | Over blur | Gain | Estimated | Worst miss |")
    for phantom, slices, photons in itertools.product(options.phantoms, options.slices, options.photons):
        rows = []
        for seed in options.seeds:
            scan, truth = elsa.simulate(phantom, size=options.size, slices=slices, photons=photons, seed=seed)
            volume, report = elsa.denoise(scan, seed=seed, return_report=True)
            exact = elsa.simulate(phantom, size=options.size, slices=slices, photons=1e9, seed=seed)[0]
            noisy, clean = (elsa.reconstruct(each, center=report["center"]) for each in (scan, exact))
            fbp, blur, denoised = (
                elsa.volume_psnr(noisy, truth),
                best_blur(noisy, truth),
                elsa.volume_psnr(volume, truth),
            )
            gain = elsa.volume_psnr(volume, clean) - elsa.volume_psnr(noisy, clean)
            rows.append([fbp, blur, denoised, denoised - blur, gain, report["estimated_gain"]])
        figures = [*np.mean(rows, 0), max(abs(row[5] - row[4]) for row in rows)]
        print(f"| {phantom} | {slices} | {photons:g} |", *(f"{value:.2f} |" for value in figures), flush=True)


def stripes_of(kind: str, shape: tuple[int, int], random: np.random.Generator) -> NDArray[np.float64]:
    if kind == "every pixel, 2%":
        return random.normal(0, 0.02, shape)
    if kind == "one in 20, 5%":
        return random.normal(0, 0.05, shape) * (random.random(shape) < 0.05)
    stripes = np.zeros(shape)
    for row, (width, first, last) in itertools.product(stripes, [(4, 0.15, 0.3), (12, 0.6, 0.75)]):
        start = int(random.uniform(first, last) * shape[1])
        row[start : start + width] = random.choice([-0.06, 0.08])
    return stripes


def rings(options: argparse.Namespace) -> None:
    kinds = ["every pixel, 2%", "one in 20, 5%", "4 and 12 wide"]
    print("| Phantom | Columns | Rows | Loss without rings, dB |", *(f"{kind} |" for kind in kinds))
    for phantom, size, slices in itertools.product(options.phantoms, (128, 256, 512), (1, 8)):
        rows = []
        for seed in options.seeds:
            scan, truth = elsa.simulate(phantom, size=size, slices=slices, photons=1e5, seed=seed)
            lines, random = elsa.line_integrals(scan), np.random.default_rng(seed)
            stripes = [stripes_of(kind, (slices, size), random) for kind in kinds]
            scans = [elsa.Scan(lines + each, scan.angles) for each in [0, *stripes]]
            given = {"input": "attenuation", "center": (size - 1) / 2, "air": "off"}
            plain, cleaned = ([elsa.reconstruct(each, rings=on, **given) for each in scans] for on in (False, True))
            left = [
                np.sum((b - plain[0]) ** 2) / np.sum((a - plain[0]) ** 2)
                for a, b in zip(plain[1:], cleaned[1:], strict=True)
            ]
            rows.append([elsa.volume_psnr(plain[0], truth) - elsa.volume_psnr(cleaned[0], truth), *left])
        loss, *left = np.mean(rows, 0)
        print(f"| {phantom} | {size} | {slices} | {loss:.2f} |", *(f"{1 - share:.1%} |" for share in left), flush=True)
    for photons in (100, 1000):
        scan, truth = elsa.simulate(size=128, slices=8, photons=photons, seed=options.seeds[0])
        without, with_rings = (elsa.volume_psnr(elsa.denoise(scan, rings=on), truth) for on in (False, True))
        print(f"denoised foam at {photons} photons: {without:.2f} dB, and {with_rings:.2f} dB with --rings")


def axis(options: argparse.Namespace) -> None:
    print("| Beam | Turn | Offset of the axis | Worst centre, pixels | Worst tilt, degrees |")
    columns, rows = 192, 96
    for cone, turn, offset in [(0, 180, 0.08), (0, 360, 0.08), (0, 360, 0.4), (1, 360, 0.08), (1, 360, 0.4)]:
        misses = []
        for seed in options.seeds:
            random = np.random.default_rng(seed)
            center = columns * (0.5 + offset * random.choice([-1, 1])) + random.uniform(-0.5, 0.5)
            tilt, angles = np.deg2rad(random.uniform(-2, 2)), np.deg2rad(np.arange(turn))
            given = {"source_origin": 600.0, "source_detector": 600.0, "pixel_size": 1.0} if cone else {}
            beam = (
                elsa.ConeBeam(angles, rows, columns, center=center, tilt=tilt, **given)
                if cone
                else elsa.VectorBeam.laminography(elsa.ParallelBeam(angles, columns, center=center), rows, tilt=tilt)
            )
            lines = elsa.Phantom.foam(columns * (1.7 if offset > 0.1 else 0.8), 1.2 * rows, seed).project(beam, rows)
            counts = elsa.poisson_counts(lines / lines.max(), 2000, seed)
            scan = elsa.Scan(counts, angles, flats=np.full((rows, columns), 2000))
            _, report = elsa.reconstruct(scan, tilt="auto", slice_range=(0, 1), return_report=True, **given)
            misses.append([abs(report["center"] - center), abs(report["tilt"] - np.rad2deg(tilt))])
        worst = np.max(misses, 0)
        print(
            f"| {'cone' if cone else 'parallel'} | {turn}° | {offset:.0%} | {worst[0]:.2f} | {worst[1]:.3f} |",
            flush=True,
        )


def write_tall(path: Path, scan: elsa.Scan, rows: int) -> None:
    """Repeats the rows of a scan, as 16-bit counts."""
    counts, chosen = scan.projections.read().astype("u2"), np.arange(rows) % scan.shape[1]
    with h5py.File(path, "w") as file:
        data = file.create_dataset("exchange/data", (len(counts), rows, scan.shape[2]), "u2")
        for view, frame in enumerate(counts):
            data[view] = frame[chosen]
        file["exchange/data_white"] = scan.flats.read()[:, chosen]
        file["exchange/data_dark"] = scan.darks.read()[:, chosen]
        file["exchange/theta"] = scan.angles
        file.flush()
        os.fsync(file.id.get_vfd_handle())


def streaming(options: argparse.Namespace) -> None:
    scan, _ = elsa.simulate("shepp-logan", size=1024, slices=4, views=1536, photons=5000)
    print("| Rows | Scan, GB | Seconds | Slices a second | Resident, MiB |")
    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        path, output = Path(name) / "scan.h5", Path(name) / "volume.tif"
        for rows in (140, 1400):
            write_tall(path, scan, rows)
            words = [str(shutil.which("elsa")), "reconstruct", str(path), "-o", str(output), "--memory=1G", "--quiet"]
            start = time.perf_counter()
            with subprocess.Popen(words) as process:
                # The child's own high-water mark: the one that wait gives starts from this process's.
                resident = 0
                while process.poll() is None:
                    for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                        resident = int(line.split()[1]) if line.startswith("VmHWM") else resident
                    time.sleep(0.02)
            seconds = time.perf_counter() - start
            figures = [path.stat().st_size / 1e9, seconds, rows / seconds, resident / 1024]
            print(f"| {rows} |", *(f"{value:.2f} |" for value in figures), flush=True)
            with tifffile.TiffFile(output) as volume:
                assert np.array_equal(volume.asarray(key=rows - 1), volume.asarray(key=3))
                assert volume.is_bigtiff == (rows == 1400)
            output.unlink()
        stored = elsa.read_scan(path)
        held = elsa.Scan(stored.projections.read(), stored.angles, flats=stored.flats.read(), darks=stored.darks.read())
        report = elsa.reconstruct(held, return_report=True)[1]
        print(f"| 1400, from memory to memory | | {report['seconds']:.1f} | {1400 / report['seconds']:.1f} | |")


def main() -> None:
    parts = {part.__name__: part for part in (quality, rings, axis, streaming)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=parts)
    parser.add_argument("--seeds", nargs="+", type=int, default=[101, 102])
    parser.add_argument("--phantoms", nargs="+", default=["foam", "shepp-logan"])
    parser.add_argument("--slices", nargs="+", type=int, default=[1, 8, 64])
    parser.add_argument("--photons", nargs="+", type=float, default=[10, 100, 1e3, 1e4, 1e5])
    parser.add_argument("--size", type=int, default=128)
    parser.add_argument("--folder", default=".", help="for the streaming scan")
    options = parser.parse_args()
    logging.getLogger("elsa").setLevel(logging.ERROR)
    for name in options.parts or parts:
        parts[name](options)


if __name__ == "__main__":
    main()
