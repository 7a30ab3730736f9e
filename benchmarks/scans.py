"""Measures the figures of docs/scans.md. `streaming` needs 11 GB of disk and 16 GB of memory."""

import argparse
import itertools
import logging
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import tifffile
from numpy.typing import NDArray
from ranks import METER
from scipy.ndimage import gaussian_filter

import elsa

Array = NDArray[np.float32]
STRIPES = ["every pixel, 2%", "one in 20, 5%", "4 and 12 wide", "the first three", "blurred, 2%"]


def stripes_of(kind: str, shape: tuple[int, int], random: np.random.Generator) -> NDArray[np.float64]:
    if kind == "every pixel, 2%":
        return random.normal(0, 0.02, shape)
    if kind == "one in 20, 5%":
        return random.normal(0, 0.05, shape) * (random.random(shape) < 0.05)
    if kind == "blurred, 2%":
        return np.asarray(gaussian_filter(random.normal(0, 0.04, shape), (0, 1)))
    if kind == "the first three":
        return np.sum([stripes_of(each, shape, random) for each in STRIPES[:3]], 0)
    stripes = np.zeros(shape)
    for row, (width, first, last) in itertools.product(stripes, [(4, 0.15, 0.3), (12, 0.6, 0.75)]):
        start = int(random.uniform(first, last) * shape[1])
        row[start : start + width] = random.choice([-0.06, 0.08])
    return stripes


def rings(options: argparse.Namespace) -> None:

    print("| Phantom | Columns | Rows | Loss without rings, dB |", *(f"{kind} |" for kind in STRIPES))
    for phantom, size, slices in itertools.product(options.phantoms, (128, 256, 512), (1, 8)):
        rows = []
        for seed in options.seeds:
            scan, truth = elsa.simulate(phantom, size=size, slices=slices, photons=1e5, seed=seed)
            lines, random = elsa.line_integrals(scan), np.random.default_rng(seed)
            stripes = [stripes_of(kind, (slices, size), random) for kind in STRIPES]
            scans = [elsa.Scan(lines + each, scan.angles) for each in [np.zeros(size), *stripes]]
            given: dict[str, Any] = {"input": "attenuation", "center": (size - 1) / 2, "air": "off"}
            plain, cleaned = ([elsa.reconstruct(each, rings=on, **given) for each in scans] for on in (False, True))
            left = [
                np.sum((b - plain[0]) ** 2) / np.sum((a - plain[0]) ** 2)
                for a, b in zip(plain[1:], cleaned[1:], strict=True)
            ]
            rows.append([elsa.volume_psnr(plain[0], truth) - elsa.volume_psnr(cleaned[0], truth), *left])
        loss, *left = np.mean(rows, 0)
        print(f"| {phantom} | {size} | {slices} | {loss:.2f} |", *(f"{1 - share:.1%} |" for share in left), flush=True)


def axis(options: argparse.Namespace) -> None:
    print("| Beam | Turn | Offset of the axis | Worst centre, pixels | Worst tilt, degrees |")
    columns, rows = 192, 96
    for cone, turn, offset in [(0, 180, 0.08), (0, 360, 0.08), (0, 360, 0.4), (1, 360, 0.08), (1, 360, 0.4)]:
        misses = []
        for seed in options.seeds:
            random = np.random.default_rng(seed)
            center = columns * (0.5 + offset * random.choice([-1, 1])) + random.uniform(-0.5, 0.5)
            tilt, angles = np.deg2rad(random.uniform(-2, 2)), np.deg2rad(np.arange(turn))
            given: dict[str, Any] = {"source_origin": 600, "source_detector": 600, "pixel_size": 1} if cone else {}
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


def write_tall(path: Path, scan: elsa.Scan, rows: int, compressed: bool = False) -> None:
    """Repeats the rows of a scan, as 16-bit counts."""
    counts, chosen = scan.projections.read().astype("u2"), np.arange(rows) % scan.shape[1]
    with h5py.File(path, "w") as file:
        storage = (
            {"chunks": (1, rows, scan.shape[2]), "compression": "gzip", "compression_opts": 1} if compressed else {}
        )
        data = file.create_dataset("exchange/data", (len(counts), rows, scan.shape[2]), "u2", **storage)
        for view, frame in enumerate(counts):
            data[view] = frame[chosen]
        file["exchange/data_white"] = scan.flats.read()[:, chosen]
        file["exchange/data_dark"] = scan.darks.read()[:, chosen]
        file["exchange/theta"] = scan.angles
        file.flush()
        os.fsync(file.id.get_vfd_handle())


def measured(*words: str | Path, command: str = "elsa") -> tuple[float, float]:
    """The seconds and the resident MiB of a command."""
    start = time.perf_counter()
    # A child's peak starts from its parent's size, so a small process stands between.
    megabytes = subprocess.check_output([sys.executable, "-c", METER, command, *words, "--quiet", "--overwrite"])
    return time.perf_counter() - start, float(megabytes) * 1000 / 1024


def budgets(options: argparse.Namespace) -> None:
    scan, _ = elsa.simulate("shepp-logan", size=512, slices=4, views=512, photons=1000)
    print("| Job | Seconds | Resident, MiB |")
    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        folder = Path(name)
        write_tall(folder / "scan.h5", scan, 400)
        write_tall(folder / "gzip.h5", scan, 400, compressed=True)
        for job in (
            "reconstruct scan.h5",
            "reconstruct gzip.h5",
            "reconstruct scan.h5 --rings --zingers --tilt=auto --dtype=uint16",
            "reconstruct scan.h5 --paganin=100 --energy=20 --propagation-distance=50 --pixel-size=0.001",
            "reconstruct scan.h5 --source-origin=2000 --source-detector=3000 --pixel-size=1",
            "denoise scan.h5 --steps=300",
        ):
            command, file, *flags = job.split()
            seconds, resident = measured(command, folder / file, "-o", folder / "v.tif", "--memory=300M", *flags)
            print(f"| `{job}` | {seconds:.1f} | {resident:.0f} |", flush=True)


def streaming(options: argparse.Namespace) -> None:
    scan, _ = elsa.simulate("shepp-logan", size=1024, slices=4, views=1536, photons=5000)
    print("| Rows | Scan, GB | Seconds | Slices a second | Resident, MiB |")
    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        path, output = Path(name) / "scan.h5", Path(name) / "volume.tif"
        for rows in (140, 1400):
            write_tall(path, scan, rows)
            seconds, resident = measured("reconstruct", path, "-o", output, "--memory=1G")
            figures = [path.stat().st_size / 1e9, seconds, rows / seconds, resident]
            print(f"| {rows} |", *(f"{value:.2f} |" for value in figures), flush=True)
            with tifffile.TiffFile(output) as volume:
                assert np.array_equal(volume.asarray(key=rows - 1), volume.asarray(key=3))
                assert volume.is_bigtiff == (rows == 1400)
            output.unlink()
        stored = elsa.read_scan(path)
        held = elsa.Scan(stored.projections.read(), stored.angles, flats=stored.flats.read(), darks=stored.darks.read())
        report = elsa.reconstruct(held, return_report=True)[1]
        print(f"| 1400, from memory to memory | | {report['seconds']:.1f} | {1400 / report['seconds']:.1f} | |")


def main(arguments: list[str]) -> None:
    parts = {part.__name__: part for part in (rings, axis, budgets, streaming)}
    parser = argparse.ArgumentParser(prog="./run bench scans", description=__doc__)
    parser.add_argument("parts", nargs="*", choices=parts)
    parser.add_argument("--seeds", nargs="+", type=int, default=[101, 102, 103])
    parser.add_argument("--phantoms", nargs="+", default=["foam", "shepp-logan"])
    parser.add_argument("--folder", default=".", help="for the streaming scan")
    options = parser.parse_args(arguments)
    logging.getLogger("elsa").setLevel(logging.ERROR)
    for name in options.parts or parts:
        parts[name](options)
