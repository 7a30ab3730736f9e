"""Runs elsa's selftest on a GPU, and times it beside PyTorch. It is the command of the folder from ./run gpu-bundle."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
DEADLINE = time.monotonic() + 570


def nvidia_folders() -> list[str]:
    """Where cuDNN, cuBLAS and cuFFT may be: in pip's wheels, or in the toolkit."""
    folders = [folder for entry in sys.path for folder in sorted(Path(entry).glob("nvidia/*/lib"))]
    toolkit = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parents[1]
    return [str(folder) for folder in [*folders, toolkit / "lib64", toolkit / "lib"] if folder.is_dir()]


def run(command: list[str], environment: dict[str, str] | None, limit: float) -> tuple[int, str]:
    """The exit status, and the output with the end of the errors if it failed."""
    limit = max(min(limit, DEADLINE - time.monotonic()), 1)
    try:
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=limit)
    except subprocess.TimeoutExpired:
        return 1, f"stopped after {limit:.0f} s"
    errors = done.stderr.strip().splitlines()[-1:] or [f"exit status {done.returncode}"]
    return done.returncode, "\n".join([*done.stdout.splitlines(), *(errors if done.returncode else [])])


def measure(title: str, form: str, command: list[str], environment: dict[str, str] | None = None) -> bool:
    status, output = run(command, environment, 120)
    print(f"{title:<44}{output if status else form.format(**json.loads(output.splitlines()[-1]))}", flush=True)
    return status == 0


def check(programs: Path, device: str) -> int:
    paths = [*filter(None, [os.environ.get("LD_LIBRARY_PATH")]), *nvidia_folders()]
    environment = {**os.environ, "LD_LIBRARY_PATH": os.pathsep.join(paths)}
    status, output = run([str(programs / "elsa"), "selftest", "--device", device], environment, 270)
    print(output, end="\n\n", flush=True)
    if status == 2:
        return status

    # Without a GPU, tiny sizes show that the bundle runs.
    gpu = device.startswith("cuda")
    precisions = ["float32", "tf32", "bfloat16"] if gpu else ["float32"]
    step, scan = (["128", "2"], ["256", "7"]) if gpu else (["8", "0.5"], ["16", "1"])
    benchmark = str(programs / "gpu_benchmark")
    form = "{gain:.1f} dB above FBP after {seconds:.1f} s and {steps} steps"
    command = [benchmark, "denoise", device, "float32", *scan]
    ran = measure(f"denoising a foam of 16 x {scan[0]} x {scan[0]}", form, command, environment)

    print(f"a training step of U-Net(16, 3) on 8 x 1 x {step[0]} x {step[0]}")
    form = "{milliseconds:.2f} ms"
    for precision in precisions:
        ran &= measure(f"  elsa, {precision}", form, [benchmark, "step", device, precision, *step], environment)
    for mode in ["eager", "compiled"] if gpu else ["eager"]:
        for precision in precisions:
            command = [sys.executable, str(HERE / "torch_step.py"), mode, device if gpu else "cpu", precision, *step]
            measure(f"  PyTorch {mode}, {precision}", form, command)
    return 0 if status == 0 and ran else 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="cuda, cuda:N, or reference to try the bundle without a GPU")
    device = parser.parse_args().device
    with tempfile.TemporaryDirectory() as folder, tarfile.open(HERE / "programs.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
        return check(Path(folder) / "bin", device)


if __name__ == "__main__":
    sys.exit(main())
