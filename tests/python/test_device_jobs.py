"""Every method on every kind of scan, on the emulated device, whose memory the host cannot read."""

import numpy as np
import pytest

import elsa

SIZE, ROWS, VIEWS = 32, 6, 48
CONE = {"pixel_size": 1, "source_origin": 120, "source_detector": 160}


def counted(lines, angles):
    counts = elsa.poisson_counts(lines * (1.5 / lines.max()), 2000)
    return elsa.Scan(counts, angles, flats=np.full(lines.shape[1:], 2000))


def parallel(angles, width=SIZE, **beam):
    return counted(elsa.Phantom.foam(width, ROWS, 0).project(elsa.ParallelBeam(angles, SIZE, **beam), ROWS), angles)


def divergent(beam, rows=ROWS):
    return counted(elsa.Phantom.foam(20, 20, 0).project(beam, rows), elsa.full_turn(VIEWS))


def helix():
    beam = elsa.VectorBeam.helical(elsa.ConeBeam(np.deg2rad(np.arange(VIEWS) * 15), 8, SIZE, **CONE), 4)
    return elsa.Scan.along(beam, divergent(beam, 8))


def plain():
    return parallel(elsa.half_turn(VIEWS))


MIDDLE = {"center": 15.5}
KINDS = {
    "parallel": (plain, MIDDLE),
    "cropped": (plain, MIDDLE | {"size": 20, "roi": ((2, 14), (5, 20)), "slice_range": (1, 4), "mask": True}),
    "cleaned": (plain, MIDDLE | {"tilt": 1, "rings": True, "zingers": True, "beam_hardening": "0.1,0.01"}),
    "cleaned on the host": (
        plain,
        MIDDLE | {"align": True, "paganin": 10, "energy": 20, "propagation_distance": 10, "pixel_size": 0.01},
    ),
    "wedge": (lambda: parallel(elsa.half_turn(VIEWS)[:32]), MIDDLE),
    "interior": (lambda: parallel(elsa.half_turn(VIEWS), 2 * SIZE), MIDDLE),
    "half-acquisition": (lambda: parallel(elsa.full_turn(VIEWS), 44, center=6), {"center": 6}),
    "time series": (lambda: parallel(np.arange(3 * VIEWS) * np.pi / VIEWS), MIDDLE | {"time_series": VIEWS}),
    "fan": (lambda: divergent(elsa.FanBeam(elsa.full_turn(VIEWS), SIZE, **CONE), 1), MIDDLE | CONE),
    "cone": (lambda: divergent(elsa.ConeBeam(elsa.full_turn(VIEWS), ROWS, SIZE, **CONE)), MIDDLE | CONE),
    "helix": (helix, {}),
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.safetensors"
    elsa.denoise(plain(), steps=100, save_model=path, device="cpu", **MIDDLE)
    return path


@pytest.mark.parametrize("method", ["fbp", "sirt", "cgls", "tv", "pnp", "denoise"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_job_on_a_device_equals_the_cpus(kind, method, model):
    make, options = KINDS[kind]
    options = options | {"force": True}
    if method != "denoise":
        options |= {"method": method} | ({} if method == "fbp" else {"iterations": 2})
    if method in ("pnp", "denoise"):
        options |= {"model": model}
    if method == "pnp":  # Weakly damped conjugate gradients amplify rounding ten thousand times.
        options |= {"weight": 1}
    job = elsa.denoise if method == "denoise" else elsa.reconstruct
    expected, found = (job(make(), device=device, **options) for device in ("cpu", "emulated"))
    assert np.linalg.norm(found - expected) < 2e-4 * np.linalg.norm(expected)


@pytest.mark.parametrize("kind", KINDS)
def test_a_device_trains_and_reports(kind, tmp_path):
    make, options = KINDS[kind]
    options = options | {"force": True, "steps": 1, "strength": 0.7, "effort": "quick"}
    elsa.denoise(make(), output=tmp_path / "v.npy", report=tmp_path / "r.html", device="emulated", **options)
    expected = elsa.denoise(make(), device="cpu", **options)
    assert np.linalg.norm(np.load(tmp_path / "v.npy") - expected) < 0.01 * np.linalg.norm(expected)
    assert (tmp_path / "r.html").stat().st_size > 0
