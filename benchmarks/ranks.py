"""The section of bench.py that runs whole commands under mpirun, with one thread for each rank."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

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
FEW, MANY, STEPS = 128, 512, 2000


class Run(NamedTuple):
    seconds: float
    launch: float  # The part of them before and after the job: mpirun, and MPI's own start.
    peak: float  # Of the largest rank, in MB.


def launched(bench: "Bench", count: int, words: tuple[str, ...], slices: int, size: int = 512) -> Run:
    """On as many cores as ranks. Otherwise a single rank would read and write on a second core."""
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:count]))
    job = ["elsa", *words, f"{slices}-{size}.h5", "-o", f"ranks-{count}.npy", "--quiet", "--json"]
    command = [sys.executable, "-c", METER, "taskset", "-c", cores, *MPIRUN.split(), "-n", str(count), *job]
    (bench.folder / f"ranks-{count}.npy").unlink(missing_ok=True)
    start = time.perf_counter()
    output = subprocess.check_output(command, cwd=bench.folder, env=bench.environment(1))
    seconds = time.perf_counter() - start
    text, peak = output.rsplit(maxsplit=1)
    if (report := json.loads(text))["ranks"] != count:
        sys.exit(f"elsa did not run as {count} ranks")
    return Run(seconds, seconds - report["seconds"], float(peak))


def median(runs: Sequence[Run]) -> Run:
    return Run(*map(statistics.median, zip(*runs, strict=True)))


def write_scans(bench: "Bench") -> None:
    thin = elsa.simulate(size=512, slices=8, views=720)[0]
    for slices in (FEW // 2, FEW, MANY):
        counts, flats, darks = (
            np.tile(frames.read(), (1, slices // 8, 1)) for frames in (thin.projections, thin.flats, thin.darks)
        )
        elsa.write_scan(bench.folder / f"{slices}-512.h5", elsa.Scan(counts, thin.angles, flats=flats, darks=darks))
    elsa.write_scan(bench.folder / "16-256.h5", elsa.simulate(size=256, slices=16, views=360)[0])
    if (
        elsa.denoise(thin, steps=500, save_model=bench.folder / "denoiser", return_report=True)[1]["written"]
        != "network"
    ):
        sys.exit("the model loses to a simpler method, so the jobs would not apply it")


def ranks(bench: "Bench") -> None:
    write_scans(bench)
    count, applying = bench.threads, ("denoise", "--model", "denoiser")

    def compared(title: str, words: tuple[str, ...], slices: int, tolerance: float, size: int = 512) -> Run:
        pairs = [[launched(bench, n, words, slices, size) for n in (count, 1)] for _ in range(bench.rounds)]
        bench.require_agreement(f"ranks-{count}", "ranks-1", tolerance)
        ours, one = zip(*pairs, strict=True)
        work = f"{count} ranks, {title}, {slices}×{size}²"
        bench.compare(work, [run.seconds for run in ours], "elsa, 1 rank", [run.seconds for run in one], "s")
        return median(ours)

    bench.add("Starting the ranks", f"{compared('reconstruct', ('reconstruct',), MANY, 1e-5).launch:.1f} s")
    whole, half = compared("denoise with a model", applying, FEW, 1e-5), launched(bench, count, applying, FEW // 2)
    bench.add(
        f"Peak memory of a rank, {FEW}×512²", f"{whole.peak:.0f} MB", f"elsa, {FEW // 2}×512²", f"{half.peak:.0f} MB"
    )
    compared(f"denoise with {STEPS} steps", ("denoise", "--steps", str(STEPS)), FEW // 2, 0.2)
    compared("denoise", ("denoise",), 16, 0.2, 256)
