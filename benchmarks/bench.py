"""Measures elsa beside its peers: `./run bench [SECTION ...] [--rounds N] [--threads N]`.

Each side does the same work in a process of its own, in turns, with the same threads, and the results must agree.
`./run bench scans` measures the figures of docs/scans.md instead, `laboratory` and `beamtime` those of their pages, and
`restoration` those of docs/denoising.md.
"""

import argparse
import json
import os
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

import beamtime
import laboratory
import numpy as np
import restoration
import scans
import tifffile
from example_work import EXAMPLES
from kernel_work import KERNELS
from ranks import ranks
from work import NETWORKS, SHARED

import elsa

HERE = Path(__file__).resolve().parent
# The functions that run in another environment than that of the peers.
ENVIRONMENTS = {"fdk_rtk": "rtk", "export": "inference", "infer_openvino": "inference"}
MODES = ("eager", "channels-last", "compiled")


@dataclass
class Bench:
    folder: Path
    rounds: int
    threads: int
    networks: list[str]
    rows: list[tuple[str, str, str, str, float | None]] = field(default_factory=list)

    def environment(self, threads: int | None = None) -> dict[str, str]:
        count = str(threads or self.threads)
        cache = str(HERE.parent / "build" / "torch-compile")
        return os.environ | {"OMP_NUM_THREADS": count, "MKL_NUM_THREADS": count, "TORCHINDUCTOR_CACHE_DIR": cache}

    def measure(
        self, sides: dict[str, list[str]], threads: dict[str, int] | None = None, script: str = "work.py"
    ) -> dict[str, list[dict]]:
        """Runs functions of the script in turns. `threads` names the sides that have another number of them."""
        results: dict[str, list[dict]] = {name: [] for name in sides}
        for _ in range(self.rounds):
            for name, arguments in sides.items():
                results[name].append(self.call(arguments, (threads or {}).get(name), script))
        return results

    def call(self, arguments: list[str], threads: int | None = None, script: str = "work.py") -> dict:
        python = HERE.parent / ".env" / ENVIRONMENTS.get(arguments[0], "peers") / "bin" / "python"
        command = [str(python), "-B", str(HERE / script), *arguments]
        output = subprocess.check_output(command, cwd=self.folder, env=self.environment(threads))
        return json.loads(output.splitlines()[-1])

    def compare_with_best(
        self, work: str, results: dict[str, list[dict]], peer: str, key: str = "ms", unit: str = "ms"
    ) -> None:
        best = min(results.keys() - {"elsa"}, key=lambda side: statistics.median(column(results[side], key)))
        self.compare(work, column(results["elsa"], key), peer.format(best), column(results[best], key), unit)

    def add(self, work: str, ours: str, peer: str = "", theirs: str = "", ratio: float | None = None) -> None:
        self.rows.append((work, ours, peer, theirs, ratio))
        print(
            f"| {work} | {ours} | {peer} | {theirs} | {f'{ratio:.{2 if ratio < 3 else 1}f}×' if ratio else ''} |",
            flush=True,
        )

    def compare(self, work: str, ours: list[float], peer: str, theirs: list[float], unit: str = "ms") -> None:
        self.add(
            work, spread(ours, unit), peer, spread(theirs, unit), statistics.median(theirs) / statistics.median(ours)
        )

    def require_agreement(self, ours: str, theirs: str, tolerance: float) -> float:
        """Returns the factor between two saved results."""
        a, b = (np.load(self.folder / f"{name}.npy").astype(np.float64) for name in (ours, theirs))
        if ours.startswith("fbp"):  # ASTRA does not pad, so its values beyond the detector's circle mean nothing.
            inside = np.hypot(*np.meshgrid(*[np.linspace(-1, 1, len(a))] * 2)) < 0.94
            a, b = a[inside], b[inside]
        if not (error := np.linalg.norm(a - b) / np.linalg.norm(b)) < tolerance:
            sys.exit(f"{ours} and {theirs} differ by {error:.2g}, more than {tolerance}")
        return float(np.vdot(a, b) / np.vdot(b, b))


def spread(values: list[float], unit: str) -> str:
    middle = statistics.median(values)
    return f"{middle:.{0 if middle >= 100 else 1}f} {unit} ±{50 * (max(values) - min(values)) / middle:.0f}%"


def column(results: list[dict], key: str = "ms") -> list[float]:
    return [result[key] for result in results]


def size_of(shape: tuple[int, ...]) -> str:
    return f"{shape[0]}×{shape[2]}{'²³'[len(shape) - 4]}"


def training(bench: Bench) -> None:
    for name in bench.networks:
        title, shape, _ = NETWORKS[name]
        if not shape:
            continue
        bench.call(["export", name])
        results = bench.measure({"elsa": ["train_elsa", name]} | {mode: ["train_torch", name, mode] for mode in MODES})
        for mode in MODES:
            bench.require_agreement(f"losses-{name}-elsa", f"losses-{name}-{mode}", 1e-2)
        bench.compare_with_best(f"Training step, {title} {size_of(shape)}", results, "PyTorch, {}")
        bench.compare_with_best(f"Peak memory, {title} {size_of(shape)}", results, "PyTorch, {}", "memory", "MB")


def inference(bench: Bench) -> None:
    for name in bench.networks:
        title, _, shape = NETWORKS[name]
        if not shape:
            continue
        bench.call(["export", name])
        peers = {"ONNX Runtime": ["infer_onnxruntime", name]}
        peers |= {f"OpenVINO, {mode}": ["infer_openvino", name, mode] for mode in ("latency", "throughput")}
        results = bench.measure({"elsa": ["infer_elsa", name]} | peers)
        for side in ("onnxruntime", "openvino-latency", "openvino-throughput"):
            bench.require_agreement(f"output-{name}-elsa", f"output-{name}-{side}", 1e-4)
        bench.compare_with_best(f"Inference, {title} {size_of(shape)}", results, "{}")


def examples(bench: Bench) -> None:
    for name, title in EXAMPLES.items():
        sides = {"elsa": ["example_elsa", name]} | {mode: ["example_torch", name, mode] for mode in MODES}
        results = bench.measure(sides, script="example_work.py")
        for mode in MODES:
            bench.require_agreement(f"losses-{name}-elsa", f"losses-{name}-{mode}", 1e-2)
        peer = "PyTorch, {}" if name == "segment_3d" else "PyTorch with ASTRA, {}"
        bench.compare_with_best(f"Training step, {title}", results, peer)


def projectors(bench: Bench) -> None:
    # The peer's FBP back-projects with Joseph's weights, which leave a faint pattern, so edges differ by a little.
    for work, title, tolerance in (
        ("fbp", "FBP", 0.05),
        ("project", "Projection", 1e-3),
        ("back_project", "Back-projection", 1e-3),
        # In a fan the peer has no Joseph's method. It takes the lengths within each voxel, which leave a pattern too.
        ("project-fan", "Fan-beam projection", 0.01),
        ("back_project-fan", "Fan-beam back-projection", 0.05),
    ):
        stack, one = (["tomography_elsa", work, slices] for slices in ("32", "1"))
        results = bench.measure({"stack": stack, "one slice": one, "astra": ["tomography_astra", work]})
        if abs(bench.require_agreement(f"{work}-elsa", f"{work}-astra", tolerance) - 1) > 0.01:
            sys.exit(f"{work}: the scales differ by more than 1%")
        for part in ("stack", "one slice"):
            bench.compare(f"{title} 512², 720 views, {part}", column(results[part]), "ASTRA", column(results["astra"]))
    large = bench.measure({"large": ["tomography_elsa", "fbp", "16", "2048", "1800"]})["large"]
    bench.add("FBP 2048², 1800 views, stack", spread(column(large), "ms"))


def cone(bench: Bench) -> None:
    for size in ("256", "512"):
        # At 512, RTK takes minutes.
        own = bench if size == "256" else replace(bench, rounds=1)
        results = own.measure({side: [f"fdk_{side}", size] for side in ("elsa", "rtk")}, script="toolkit_work.py")
        bench.require_agreement("fbp-cone-elsa", "fbp-cone-rtk", 0.01)
        bench.compare(f"FDK {size}³, 360 views", column(results["elsa"]), "RTK", column(results["rtk"]))


def tv(bench: Bench) -> None:
    for kind, title in (("parallel", "8×384², 384 views"), ("cone", "a cone of 96³, 144 views")):
        results = bench.measure({side: ["tv_elsa", kind, side] for side in ("elsa", "plain")}, script="toolkit_work.py")
        ours, plain = (results[side][0]["iterations"] for side in results)
        bench.compare_with_best(
            f"TV to one PSNR, {title}, {ours} iterations", results, f"elsa without the ramp, {plain} iterations"
        )


def whole(bench: Bench) -> None:
    scans.write_tall(bench.folder / "tall.h5", elsa.simulate("shepp-logan", size=2048, slices=4, views=1800)[0], 128)
    job = "reconstruct", bench.folder / "tall.h5", "-o", bench.folder / "tall.tif"
    ours = [scans.measured(*job)[0] for _ in range(bench.rounds)]
    alone = [0.128 * bench.call(["tomography_elsa", "fbp", "32", "2048", "1800"])["ms"] for _ in range(bench.rounds)]
    bench.compare("reconstruct, 128×2048², file to file", ours, "fbp in memory", alone, "s")


def peak(bench: Bench) -> None:
    # Other work on the machine only ever slows a run, so the best rounds are compared.
    units = "GFLOP/s", "GB/s"
    limits = bench.measure({"peak": ["peak"]})["peak"]
    kernels = bench.measure({name: ["rates", name] for name in KERNELS}, script="kernel_work.py")
    limits += bench.measure({"peak": ["peak"]})["peak"]
    most = {unit: max(column(limits, unit)) for unit in units}
    for title, unit in zip(("A large matrix product", "A pass over a large array"), units, strict=True):
        bench.add(title, f"{most[unit]:.0f} {unit}")
    for name, runs in kernels.items():
        rates = {unit: max(column(runs, unit)) for unit in units}
        bench.add(name, ", ".join(f"{rate:.3g} {unit} ({rate / most[unit]:.0%})" for unit, rate in rates.items()))


def primal_dual(bench: Bench) -> None:
    sides = {mode: ["primal_dual_torch", mode] for mode in MODES}
    results = bench.measure({"elsa": ["primal_dual_elsa"]} | sides, script="toolkit_work.py")
    for mode in sides:
        bench.require_agreement("losses-primal-dual-elsa", f"losses-primal-dual-{mode}", 1e-2)
    bench.compare_with_best("Training step, Learned Primal-Dual 4×128²", results, "PyTorch with ASTRA, {}")


def scaling(bench: Bench) -> None:
    bench.call(["export", "unet16"])
    for title, work in (
        ("training U-Net(16, 3)", ["train_elsa", "unet16"]),
        ("FBP of a stack", ["tomography_elsa", "fbp", "32"]),
    ):
        sides = {"many": work, "one": work, "apart": ["side_by_side", str(bench.threads), *work]}
        results = {name: column(runs) for name, runs in bench.measure(sides, {"one": 1, "apart": 1}).items()}
        bench.compare(f"{bench.threads} threads, {title}", results["many"], "elsa, 1 thread", results["one"])
        bench.compare(f"{bench.threads} processes, {title}", results["apart"], "elsa, 1 thread", results["one"])


def denoising(bench: Bench) -> None:
    fbp = runpy.run_path(str(SHARED / "peers" / "baseline.py"))["fbp"]
    scan = elsa.read_scan(SHARED / "data" / "tooth.h5")
    # The peer leaves the rings in.
    np.save(bench.folder / "fbp-tooth", elsa.reconstruct(scan, center=296.2, rings=False)[0])
    np.save(bench.folder / "baseline", fbp(elsa.line_integrals(scan), np.rad2deg(scan.angles), 296.2)[0])
    bench.add(
        "Scale of FBP on tooth.h5", f"{bench.require_agreement('fbp-tooth', 'baseline', 0.1):.4f}", "baseline.py", "1"
    )
    for name, center in (("tooth", 296.2), ("foam", 131.25), ("bone", 63.5)):
        found = elsa.reconstruct(SHARED / "data" / f"{name}.h5", slice_range=(0, 1), return_report=True)[1]["center"]
        bench.add(f"Centre of {name}.h5", f"{found:.2f}", "the scan's README", str(center))
        if name != "tooth":
            denoise(bench, name, center)


def denoise(bench: Bench, name: str, center: float) -> None:
    scan, truth = SHARED / "data" / f"{name}.h5", SHARED / "data" / f"{name}_truth.tif"

    def timed(*command: str | Path) -> tuple[str, float]:
        start = time.perf_counter()
        output = subprocess.check_output(command, cwd=bench.folder, env=bench.environment(), text=True)
        return output, time.perf_counter() - start

    def ours(*flags: str) -> tuple[float, float]:
        seconds = timed("elsa", "denoise", scan, "-o", "v.npy", "--overwrite", "--quiet", *flags)[1]
        return elsa.volume_psnr(np.load(bench.folder / "v.npy"), tifffile.imread(truth)), seconds

    output, peer_seconds = timed(sys.executable, "-B", SHARED / "peers" / "baseline.py", scan, truth, str(center))
    peer_psnr = float(output.split()[0])
    peer = ("baseline.py", f"{peer_psnr:.2f} dB, {peer_seconds:.1f} s")
    bench.add(f"{name}.h5 with no flags", "{:.2f} dB, {:.1f} s".format(*ours()), *peer)
    # --time bounds the training alone, so it is cut until the whole command fits.
    allowed = peer_seconds - 1.5
    while (run := ours("--time", str(allowed)))[1] > peer_seconds:
        allowed -= run[1] - peer_seconds + 0.2
    bench.add(f"{name}.h5 in the peer's time", "{:.2f} dB, {:.1f} s".format(*run), *peer)
    for steps in (round(200 * 1.25**i) for i in range(20)):
        psnr, seconds = ours("--steps", str(steps))
        if psnr >= peer_psnr:
            bench.add(f"{name}.h5 to the peer's PSNR", f"{psnr:.2f} dB, {seconds:.1f} s", *peer, peer_seconds / seconds)
            break
    first = np.load(bench.folder / "v.npy")
    ours("--steps", str(steps))
    if not np.array_equal(first, np.load(bench.folder / "v.npy")):
        sys.exit("the same seed, steps and threads gave another volume")


def plot(bench: Bench, path: Path) -> None:
    from matplotlib.figure import Figure

    ratios = {f"{work} | {peer.split(',')[0]}": ratio for work, _, peer, _, ratio in bench.rows if ratio}
    figure = Figure(figsize=(9, 0.8 + 0.26 * len(ratios)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(list(ratios), [ratio - 1 for ratio in ratios.values()], left=1)
    axes.bar_label(bars, [f"{ratio:.1f}×" for ratio in ratios.values()], padding=3)
    axes.set(
        xscale="log",
        xlim=(0.2 * min(ratios.values()), 6 * max(ratios.values())),
        xlabel="the peer's time or memory over elsa's",
    )
    axes.invert_yaxis()
    figure.savefig(path, dpi=80)
    print(f"plot: {path}", file=sys.stderr)


def main() -> None:
    for other in (scans, laboratory, beamtime, restoration):
        if sys.argv[1:2] == [other.__name__]:
            other.main(sys.argv[2:])
            return
    functions = (
        peak,
        training,
        inference,
        examples,
        projectors,
        cone,
        tv,
        whole,
        primal_dual,
        scaling,
        ranks,
        denoising,
    )
    sections = {section.__name__: section for section in functions}
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(sections))
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=elsa.thread_count())
    options = parser.parse_args()
    if set(options.sections) - set(sections) or min(options.rounds, options.threads) < 1:
        parser.error(f"expected sections out of {', '.join(sections)}, and counts from 1 on")

    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), options.rounds, options.threads, options.networks)
        print("| Work | elsa | Peer | The peer's | Ratio |\n|---|---|---|---|---|")
        for name in options.sections or sections:
            if name == "denoising" and not (SHARED / "peers" / "baseline.py").exists():
                print("denoising is skipped: it needs the sample scans and baseline.py in ../shared", file=sys.stderr)
            else:
                sections[name](bench)
        if any(row[4] for row in bench.rows):
            plot(bench, HERE.parent / "build" / "performance.png")


if __name__ == "__main__":
    main()
