"""The section of bench.py that runs whole commands under mpirun, with one thread for each rank."""

import json
import subprocess
import sys
import time
from typing import TYPE_CHECKING

import numpy as np

import elsa

if TYPE_CHECKING:
    from bench import Bench

MPIRUN = "mpirun --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 --mca btl self,sm"
# A child's peak starts from its parent's size, so a small process stands between.
METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000)
"""
SLICES = 128


def launched(bench: "Bench", count: int, *words: str) -> tuple[float, float]:
    """The seconds of the command, and the largest peak of a rank in MB."""
    command = [
        *MPIRUN.split(),
        "-n",
        str(count),
        "elsa",
        *words,
        "-o",
        f"ranks-{count}.npy",
        "--overwrite",
        "--quiet",
        "--json",
    ]
    start = time.perf_counter()
    output = subprocess.check_output(
        [sys.executable, "-c", METER, *command], cwd=bench.folder, env=bench.environment(1)
    )
    seconds = time.perf_counter() - start
    report, peak = output.rsplit(maxsplit=1)
    if json.loads(report)["ranks"] != count:
        sys.exit(f"elsa did not run as {count} ranks")
    return seconds, float(peak)


def ranks(bench: "Bench") -> None:
    thin = elsa.simulate(size=512, slices=8, views=720)[0]
    for slices in (SLICES, 2 * SLICES):
        counts = np.tile(thin.projections.read(), (1, slices // 8, 1))
        flats, darks = (np.tile(frames.read(), (1, slices // 8, 1)) for frames in (thin.flats, thin.darks))
        elsa.write_scan(bench.folder / f"{slices}.h5", elsa.Scan(counts, thin.angles, flats=flats, darks=darks))
    elsa.denoise(thin, steps=20, save_model=bench.folder / "denoiser")

    scan, many = f"{SLICES}.h5", bench.threads
    applying = ("denoise", "--model", "denoiser")
    for title, words, tolerance in (
        ("reconstruct", ("reconstruct",), 1e-5),
        ("denoise with a model", applying, 1e-5),
        ("denoise with 1000 steps", ("denoise", "--steps", "1000"), 0.2),
    ):
        runs = [[launched(bench, count, *words, scan)[0] for count in (many, 1)] for _ in range(bench.rounds)]
        bench.require_agreement(f"ranks-{many}", "ranks-1", tolerance)
        ours, one = (list(seconds) for seconds in zip(*runs, strict=True))
        bench.compare(f"{many} ranks, {title}, {SLICES}×512²", ours, "elsa, 1 rank", one, "s")
    small, large = (launched(bench, many, *applying, f"{slices}.h5")[1] for slices in (SLICES, 2 * SLICES))
    bench.add(f"Peak memory of a rank, {2 * SLICES}×512²", f"{large:.0f} MB", f"elsa, {SLICES}×512²", f"{small:.0f} MB")
