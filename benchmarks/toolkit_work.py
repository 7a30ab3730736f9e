"""As work.py, for FDK and for Learned Primal-Dual."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from work import THREADS, milliseconds, train

CONE_VIEWS = 360
# In the sizes of the volume.
SOURCE_ORIGIN, SOURCE_DETECTOR = 1000 / 256, 2000 / 256
BATCH = 4


def fdk_elsa(size: str) -> dict[str, float]:
    """It saves the input for the peer."""
    import elsa

    n = int(size)
    beam = elsa.ConeBeam(elsa.full_turn(CONE_VIEWS), n, n, 2, n * SOURCE_ORIGIN, n * SOURCE_DETECTOR)
    projector = elsa.Projector(beam, (n, n, n), device="cpu")
    if not Path(f"cone-{n}.npy").exists():
        np.save(f"cone-{n}", elsa.Phantom.shepp_logan(0.9 * n).project(beam))
    lines = np.load(f"cone-{n}.npy")
    np.save("fbp-cone-elsa", elsa.fbp(projector, lines)[5 * n // 8])
    return {"ms": milliseconds(lambda: elsa.fbp(projector, lines))}


def fdk_rtk(size: str) -> dict[str, float]:
    import itk
    from itk import RTK

    n = int(size)
    itk.MultiThreaderBase.SetGlobalDefaultNumberOfThreads(THREADS)
    geometry = RTK.ThreeDCircularProjectionGeometry.New()
    for view in range(CONE_VIEWS):
        geometry.AddProjection(n * SOURCE_ORIGIN, n * SOURCE_DETECTOR, 360 * view / CONE_VIEWS)
    lines = itk.image_from_array(np.load(f"cone-{n}.npy"))
    lines.SetSpacing([2, 2, 1])
    lines.SetOrigin([1 - n, 1 - n, 0])
    image = itk.Image[itk.F, 3]

    def reconstruct() -> None:
        empty = RTK.ConstantImageSource[image].New(Origin=[(1 - n) / 2] * 3, Spacing=[1] * 3, Size=[n] * 3)
        fdk = RTK.FDKConeBeamReconstructionFilter[image].New(Geometry=geometry)
        fdk.SetInput(0, empty.GetOutput())
        fdk.SetInput(1, lines)
        fdk.Update()
        # RTK turns about y, and its z is our -y.
        np.save("fbp-cone-rtk", itk.array_view_from_image(fdk.GetOutput())[:, 5 * n // 8])

    return {"ms": milliseconds(reconstruct, calls=1)}


def tv_elsa(beam_kind: str, method: str) -> dict[str, float]:
    """The time to within 0.1 dB of the plain method's PSNR after 100 iterations. Weights of 1 choose that method."""
    import elsa

    cone = beam_kind == "cone"
    n = 96 if cone else 384
    beam = (
        elsa.ConeBeam(elsa.full_turn(144), n + 16, n, 2, 4 * n, 8 * n)
        if cone
        else elsa.ParallelBeam(elsa.half_turn(n), n)
    )
    shape, phantom = (
        (n if cone else 8, n, n),
        elsa.Phantom.shepp_logan(0.9 * n) if cone else elsa.Phantom.foam(0.9 * n, 16, 101),
    )
    lines, truth, A = phantom.project(beam, None if cone else 8), phantom.sample(shape), elsa.Projector(beam, shape)
    lines += np.random.default_rng(101).normal(0, 0.05 * lines.mean(), lines.shape)
    weight, weights = elsa.tv_weight(A, lines), np.ones_like(lines) if method == "plain" else None
    if not (known := Path(f"tv-{beam_kind}.npy")).exists():
        np.save(known, elsa.volume_psnr(elsa.tv(A, lines, 100, weight=weight, weights=np.ones_like(lines)), truth))
    scores: list[float] = []

    def watch(at: Any) -> None:
        scores.append(elsa.volume_psnr(at.x, truth))
        at.last = bool(scores[-1] >= np.load(known) - 0.1)

    elsa.tv(A, lines, 200, weight=weight, weights=weights, callback=watch)
    return {
        "ms": milliseconds(lambda: elsa.tv(A, lines, len(scores), weight=weight, weights=weights), 1),
        "iterations": len(scores),
    }


def primal_dual_elsa() -> dict[str, float]:
    """It saves the batch and the first weights for the peer, which also gets the FBP and the operator's norm."""
    from ellipses import PROJECTOR, draw

    import elsa
    from elsa import ml

    lines, truths = (np.stack(part)[:, None] for part in zip(*map(draw, range(BATCH)), strict=True))
    starts = np.stack([elsa.Fbp(PROJECTOR, "hann")(y[0]) for y in lines])[:, None]
    model = ml.models.learned_primal_dual(PROJECTOR, device="cpu")
    np.savez("ellipses", lines=lines, truths=truths, starts=starts, norm=PROJECTOR.norm())
    model.save("primal-dual.safetensors")
    model.compile("mse", ml.Adam(1e-4))
    return train("primal-dual", "elsa", lambda: model.train_on_batch(lines, truths))


def astra_pair(angles: list[np.ndarray], columns: int, size: int) -> tuple[Any, Any]:
    """Each sample's projector and its transpose. ASTRA's CPU code uses one core, so the samples go to threads."""
    import astra
    import torch

    beams = [astra.create_proj_geom("parallel", 1, columns, own) for own in angles]
    operators = [astra.OpTomo(astra.create_projector("linear", beam, astra.create_vol_geom(size))) for beam in beams]
    pool = ThreadPoolExecutor(THREADS)

    class Apply(torch.autograd.Function):
        @staticmethod
        def forward(context: Any, x: torch.Tensor, back: bool) -> torch.Tensor:
            context.back = back
            samples = np.ascontiguousarray(x.detach().numpy()[:, 0])
            results = pool.map(lambda A, sample: A.BP(sample) if back else A.FP(sample), operators, samples)
            return torch.from_numpy(np.stack(list(results))[:, None])

        @staticmethod
        def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
            return Apply.apply(gradient, not context.back), None

    apply = torch.compiler.disable(Apply.apply)
    return (lambda x: apply(x, False)), (lambda y: apply(y, True))


def primal_dual_torch(mode: str) -> dict[str, float]:
    import torch
    from safetensors.torch import load_file
    from torch.nn import functional

    layout = torch.contiguous_format if mode == "eager" else torch.channels_last
    weights = {
        name: (value.contiguous(memory_format=layout) if value.ndim == 4 else value).requires_grad_()
        for name, value in load_file("primal-dual.safetensors").items()
    }
    given = np.load("ellipses.npz")
    lines, truths, starts = (torch.from_numpy(given[name]) for name in ("lines", "truths", "starts"))
    norm = float(given["norm"])
    project, back_project = astra_pair([np.arange(30) * np.pi / 30] * BATCH, 182, 128)
    optimizer = torch.optim.Adam(weights.values(), 1e-4, fused=True)

    def network(inputs: list[torch.Tensor], own: list[torch.Tensor]) -> torch.Tensor:
        x = torch.cat(inputs, 1).contiguous(memory_format=layout)
        for weight, bias, slope in (own[0:3], own[3:6]):
            x = functional.prelu(functional.conv2d(x, weight, bias, padding=1), slope)
        return 0.03 * functional.conv2d(x, own[6], own[7], padding=1)

    run = torch.compile(network, dynamic=False) if mode == "compiled" else network
    parts = ["a.weight", "a.bias", "a_prelu.weight", "b.weight", "b.bias", "b_prelu.weight", "c.weight", "c.bias"]

    def step() -> float:
        optimizer.zero_grad()
        data, primal, dual = lines / norm, starts.repeat(1, 5, 1, 1), None
        for i in range(1, 11):
            known = [10 * (project(primal[:, 1:2]) / norm - data), data]
            own = [weights[f"dual{i}{part}"] for part in parts]
            dual = run(known, own) if dual is None else dual + run([dual, *known], own)
            own = [weights[f"primal{i}{part}"] for part in parts]
            primal = primal + run([primal, 10 / norm * back_project(dual[:, :1])], own)
        loss = functional.mse_loss(primal[:, :1], truths)
        loss.backward()
        optimizer.step()
        return loss.item()

    return train("primal-dual", mode, step)


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
