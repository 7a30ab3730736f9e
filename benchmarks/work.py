"""One side of one comparison. bench.py runs `work.py FUNCTION ARGUMENT...` in a folder for the results.

Each function imports only its own library, so that the process's peak memory is that library's.
"""

import json
import os
import re
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

SHARED = Path(__file__).resolve().parents[2] / "shared"
# Each network's title, and the shapes of its input in training and in inference.
NETWORKS: dict[str, tuple[str, tuple[int, ...], tuple[int, ...]]] = {
    "unet16": ("U-Net(16, 3)", (8, 1, 128, 128), (1, 1, 512, 512)),
    "unet32": ("U-Net(32, 3)", (4, 1, 128, 128), (1, 1, 512, 512)),
    "dncnn": ("DnCNN(17, 64)", (8, 1, 64, 64), (1, 1, 512, 512)),
    "unet3d": ("3D U-Net(16, 2)", (2, 1, 32, 32, 32), ()),
    "attention": ("4 transformer blocks", (8, 1, 64, 64), ()),
    "volume": ("3D convolutions of 16 channels", (), (1, 1, 64, 64, 64)),
    "dense": ("mixed-scale dense, 30 layers", (), (1, 1, 256, 256)),
    "depthwise": ("4 ConvNeXt blocks", (), (1, 1, 256, 256)),
    "dinov2": ("pretrained DINOv2-small", (), (1, 3, 224, 224)),
}
THREADS = int(os.environ.get("OMP_NUM_THREADS", "1"))


def noise(shape: tuple[int, ...], seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def milliseconds(work: Callable[[], object], calls: int = 3) -> float:
    """The median of at least so many calls, and of a second's worth."""
    times: list[float] = []
    while len(times) < calls or sum(times) < 1:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def export(name: str) -> dict[str, float]:
    """Gives elsa and the inference engines PyTorch's network with its weights."""
    import torch
    from torch_networks import network

    _, trained, applied = NETWORKS[name]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # Batch normalisations that are to be trained must not be folded.
        arguments = network(name).eval(), (torch.zeros(applied or trained),), f"{name}.onnx"
        torch.onnx.export(*arguments, dynamo=False, do_constant_folding=name != "dncnn")
    return {}


def layout_of(mode: str, rank: int) -> Any:
    import torch

    return torch.contiguous_format if mode == "eager" else torch.channels_last if rank == 4 else torch.channels_last_3d


def train(name: str, side: str, step: Callable[[], float]) -> dict[str, float]:
    np.save(f"losses-{name}-{side}", [step() for _ in range(2)])
    duration = milliseconds(step)
    return {
        "ms": duration,
        "memory": int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1000,
    }


def train_elsa(name: str) -> dict[str, float]:
    from elsa import ml

    model = ml.from_onnx(f"{name}.onnx", device="cpu")
    model.compile("mse", ml.Adam(1e-4))
    x, y = noise(NETWORKS[name][1]), noise(NETWORKS[name][1], 1)
    return train(name, "elsa", lambda: model.train_on_batch(x, y))


def train_torch(name: str, mode: str) -> dict[str, float]:
    import torch
    import torch_networks

    layout = layout_of(mode, len(NETWORKS[name][1]))
    network = torch_networks.network(name).to(memory_format=layout)
    x, y = (torch.from_numpy(noise(NETWORKS[name][1], seed)).contiguous(memory_format=layout) for seed in (0, 1))
    optimizer = torch.optim.Adam(network.parameters(), 1e-4, fused=True)

    def loss_of(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.mse_loss(network(x), y)

    forward = torch.compile(loss_of) if mode == "compiled" else loss_of

    def step() -> float:
        optimizer.zero_grad()
        loss = forward(x, y)
        loss.backward()
        optimizer.step()
        return loss.item()

    return train(name, mode, step)


def infer(name: str, side: str, predict: Callable[[np.ndarray], np.ndarray]) -> dict[str, float]:
    x = noise(NETWORKS[name][2])
    np.save(f"output-{name}-{side}", predict(x))
    return {"ms": milliseconds(lambda: predict(x))}


def infer_elsa(name: str) -> dict[str, float]:
    from elsa import ml

    return infer(name, "elsa", ml.from_onnx(f"{name}.onnx", device="cpu").predict)


def infer_onnxruntime(name: str) -> dict[str, float]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(f"{name}.onnx", options, providers=["CPUExecutionProvider"])
    return infer(name, "onnxruntime", lambda x: session.run(None, {session.get_inputs()[0].name: x})[0])


def infer_openvino(name: str, mode: str) -> dict[str, float]:
    """In float32. It works on one image with all threads, or on one image for each thread."""
    os.environ["CI"] = "true"  # This turns its telemetry off.
    import openvino

    settings = {"INFERENCE_NUM_THREADS": THREADS, "INFERENCE_PRECISION_HINT": "f32"}
    streams = 1 if mode == "latency" else THREADS
    model = openvino.Core().compile_model(f"{name}.onnx", "CPU", settings | {"NUM_STREAMS": streams})
    requests = [model.create_infer_request() for _ in range(streams)]

    def predict(x: np.ndarray) -> np.ndarray:
        for request in requests:
            request.start_async(x, share_inputs=True)
        for request in requests:
            request.wait()
        return requests[0].get_output_tensor().data

    return {"ms": infer(name, f"openvino-{mode}", predict)["ms"] / streams}


def tomography_elsa(work: str, slices: str, size: str = "512", views: str = "720") -> dict[str, float]:
    """In ms a slice. It saves the input for the peer. A work that ends in "-fan" has a fan beam."""
    import elsa

    n, count = int(size), int(slices)
    kind, phantom = work.removesuffix("-fan"), elsa.Phantom.shepp_logan(n)
    beam: elsa.ParallelBeam | elsa.FanBeam = elsa.ParallelBeam(elsa.half_turn(int(views)), n)
    if kind != work:
        beam = elsa.FanBeam(elsa.full_turn(int(views)), n, pixel_size=2, source_origin=2 * n, source_detector=4 * n)
    projector = elsa.Projector(beam, (count, n, n), device="cpu")
    axis = 0 if kind == "project" else 1
    given = np.repeat(phantom.sample((1, n, n)) if kind == "project" else phantom.project(beam), count, axis)
    works: dict[str, Callable] = {
        "fbp": lambda y: elsa.fbp(projector, y),
        "project": projector,
        "back_project": projector.T,
    }
    np.save(f"{work}-input", given.take(0, axis))
    np.save(f"{work}-elsa", works[kind](given).take(0, 1 - axis))
    return {"ms": milliseconds(lambda: works[kind](given)) / count}


def astra_slice(work: str) -> np.ndarray:
    import astra

    given = np.load(f"{work}-input.npy")
    geometry = astra.create_proj_geom("parallel", 1, 512, np.arange(720) * np.pi / 720)
    if fan := work.endswith("-fan"):
        geometry = astra.create_proj_geom("fanflat", 2, 512, np.arange(720) * np.pi / 360, 1024, 1024)
    kernel = "line_fanflat" if fan else "linear"
    operator = astra.OpTomo(astra.create_projector(kernel, geometry, astra.create_vol_geom(512, 512)))
    if work == "fbp":
        return operator.reconstruct("FBP", given)
    return operator.FP(given) if work.startswith("project") else operator.BP(given)


def tomography_astra(work: str) -> dict[str, float]:
    """In ms a slice, with one process for each thread, since ASTRA's CPU code uses one core."""
    np.save(f"{work}-astra", astra_slice(work))
    with ProcessPoolExecutor(THREADS) as pool:
        return {"ms": milliseconds(lambda: list(pool.map(astra_slice, [work] * THREADS))) / THREADS}


def peak() -> dict[str, float]:
    """The rates that a large matrix product reaches, and a pass over a large array: a copy, or in place."""
    import torch

    from elsa import ml

    a, big, other = torch.rand(3072, 3072), torch.rand(1 << 26), torch.rand(1 << 26)
    # PyTorch's product is MKL's, which is slow on some of AMD's processors. A dense layer's is oneDNN's.
    dense = ml.Sequential((len(a),), [ml.Dense(len(a))], device="cpu")
    quickest = min(milliseconds(lambda: a @ a), milliseconds(lambda: dense.predict(a.numpy(), batch_size=len(a))))
    return {
        "GFLOP/s": 2e-6 * len(a) ** 3 / quickest,
        "GB/s": 8e-6 * len(big) / min(milliseconds(lambda: other.copy_(big)), milliseconds(big.neg_)),
    }


def side_by_side(count: str, function: str, *arguments: str) -> dict[str, float]:
    """The same work in several processes that share nothing, in ms for one: the most that threads could gain here."""
    with ProcessPoolExecutor(int(count)) as pool:
        runs = [pool.submit(globals()[function], *arguments) for _ in range(int(count))]
        return {"ms": 1 / sum(1 / run.result()["ms"] for run in runs)}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
