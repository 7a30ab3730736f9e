"""Divergent beams, solvers and learned reconstruction, beside ASTRA, SciPy and PyTorch."""

import json
import pickle
import re
import subprocess
import sys
from pathlib import Path

import astra
import numpy as np
import pytest
import scipy.optimize
import scipy.sparse.linalg
import torch
from twins import assert_close, noise

import elsa
from elsa import ml

ROOT = Path(__file__).parents[2]
DATA = ROOT.parent / "shared" / "data"
CONE = elsa.ConeBeam(elsa.full_turn(7), 5, 9, 1.5, 30, 50, center=3.5, center_row=1, tilt=0.1)


def gap(a, b):
    return np.linalg.norm(a - b) / np.linalg.norm(b)


@pytest.mark.parametrize("seed", range(4))
def test_the_fan_beam_pair_equals_astras(seed):
    random = np.random.default_rng(seed)
    rows, width, columns = random.integers(60, 90, 3)
    angles, pixel, shift = random.uniform(-7, 7, 40), random.uniform(1, 2), random.uniform(-9, 9)
    origin, beyond = random.uniform(90, 200, 2)
    beam = elsa.FanBeam(angles, columns, pixel, origin, origin + beyond, center=(columns - 1) / 2 - shift)
    ours = elsa.Projector(beam, (rows, width), voxel_size=1)
    flat = astra.geom_postalignment(astra.create_proj_geom("fanflat", pixel, columns, angles, origin, beyond), shift)
    theirs = astra.OpTomo(astra.create_projector("line_fanflat", flat, astra.create_vol_geom(rows, width)))

    # ASTRA's voxels are boxes, and ours are interpolated, so the two are compared on smooth blobs.
    y, x = np.mgrid[:rows, :width]
    blob = np.exp(-((x - 0.6 * width) ** 2 + (y - 0.4 * rows) ** 2) / 100).astype(np.float32)
    assert gap(ours(blob), theirs.FP(blob)) < 0.005
    lines = random.uniform(size=(40, columns)).astype(np.float32)
    assert np.vdot(ours.T(lines), blob) == pytest.approx(np.vdot(theirs.BP(lines), blob), 0.001)


def test_geometries_and_operators_pickle():
    parallel = elsa.ParallelBeam(elsa.half_turn(6), 9)
    beams = [CONE, elsa.FanBeam(CONE.angles, 9, 1.5, 30, 50), elsa.VectorBeam.helical(CONE, 3)]
    for beam in [*beams, elsa.VectorBeam.laminography(parallel, 5, 0.4)]:
        A = elsa.Projector(beam, (5, 6, 7))
        assert pickle.loads(pickle.dumps(beam)) == beam != parallel
        x = noise(5, 6, 7)
        normal = A.T @ elsa.Ramp(A.range_shape, "hann") @ A - 2 * elsa.IdentityOperator(x.shape)
        stack = pickle.loads(pickle.dumps(elsa.StackedOperator([normal, elsa.FiniteDifferences(x.shape)])))
        assert_close(stack.part(stack(x), 0), A.T(elsa.Ramp(A.range_shape, "hann")(A(x))) - 2 * x)
        assert_close(stack.part(stack(x), 1)[2, ..., :-1], np.diff(x))


def test_solvers_agree_with_scipys():
    A = elsa.Projector(elsa.FanBeam(elsa.full_turn(20), 12, 1, 20, 30), (6, 6))
    y = A(noise(6, 6)) + noise(20, 12) / 4
    matrix = A.to_scipy() @ np.eye(36)
    assert gap(elsa.cgls(A, y, iterations=3).ravel(), scipy.sparse.linalg.lsqr(matrix, y.ravel(), iter_lim=3)[0]) < 1e-4
    bounded = scipy.optimize.lsq_linear(matrix, y.ravel(), (0, 1), "bvls").x
    for solve in (elsa.cgls, elsa.fista, lambda *given, **options: elsa.tv(*given, weight=0, **options)):
        assert gap(solve(A, y, 500, bounds=(0, 1)).ravel(), bounded) < 1e-3
    assert gap(elsa.fista(A, y, 500, proximal=lambda x, step: x.clip(0, 1)).ravel(), bounded) < 1e-3


def test_sirt_equals_astras():
    angles = elsa.half_turn(20)
    beam = astra.create_proj_geom("parallel", 1, 30, angles)
    theirs = astra.OpTomo(astra.create_projector("linear", beam, astra.create_vol_geom(24)))
    A = elsa.Projector(elsa.ParallelBeam(angles, 30), (24, 24))
    y = A(elsa.Phantom.shepp_logan(22).sample((24, 24)))
    assert gap(elsa.sirt(A, y, 15), theirs.reconstruct("SIRT", y, 15)) < 1e-3


def test_a_callback_watches_and_ends_a_solver_and_its_errors_come_through():
    A = elsa.FunctionOperator((9,), (9,), np.cumsum, lambda y: np.cumsum(y[::-1])[::-1])
    seen = []

    def watch(iteration):
        seen.append(iteration)
        iteration.last = iteration.number == 3

    assert np.array_equal(elsa.cgls(A, noise(9), callback=watch), seen[2].x)
    assert [each.cost for each in seen] == pytest.approx(
        [((A(each.x) - noise(9)) ** 2).sum() / 2 for each in seen], 1e-4
    )
    with pytest.raises(ZeroDivisionError):
        elsa.tv(A, noise(9), callback=lambda iteration: 1 / 0)
    with pytest.raises(FloatingPointError, match="diverges"):
        elsa.fista(elsa.FunctionOperator((9,), (9,), np.positive, np.negative), noise(9))


def test_gradients_pass_through_operator_layers_as_in_pytorch(tmp_path):
    A = elsa.Projector(CONE, (3, 6, 7))
    gradient = elsa.FiniteDifferences(A.domain_shape)
    x = ml.Input((2, *A.domain_shape))
    back = ml.Fbp(A)(ml.Conv3D(2, 3, name="mix")(ml.Projector(A)(x)))
    ml.Model(x, ml.Operator(gradient.T @ gradient, name="edges")(back)).save(tmp_path / "m")
    model = pickle.loads(pickle.dumps(ml.Model(x, back)))
    assert elsa.projector_of(model).geometry == CONE
    model = ml.load(tmp_path / "m", operators={"edges": gradient.T @ gradient})

    weight = torch.tensor(model.parameter("mix.weight"), requires_grad=True)
    given = torch.tensor(noise(2, 2, 3, 6, 7))
    lines = torch.conv3d(elsa.torch.as_module(A)(given), weight, torch.tensor(model.parameter("mix.bias")), padding=1)
    result = elsa.torch.as_module(gradient.T @ gradient @ elsa.Fbp(A))(lines)
    result.square().mean().backward()
    model.compile("mse", ml.Sgd(1))
    assert_close(model.predict(given), result)
    model.train_on_batch(given, torch.zeros_like(given))
    assert_close(weight.detach().numpy() - model.parameter("mix.weight"), weight.grad)


def command(*words, cwd):
    return subprocess.run(["elsa", *map(str, words)], cwd=cwd, capture_output=True, text=True)


def test_python_and_the_command_agree_bit_for_bit_whatever_numpy_has_loaded(tmp_path):
    elsa.write_scan(tmp_path / "s.h5", elsa.simulate(size=100, slices=1)[0])
    assert command("reconstruct", "s.h5", "-o", "v.npy", "--device=cpu", cwd=tmp_path).returncode == 0
    assert np.array_equal(np.load(tmp_path / "v.npy"), elsa.reconstruct(tmp_path / "s.h5", device="cpu"))


FAN = {"pixel_size": 0.5, "source_origin": 60, "source_detector": 120}


def scan_of(beam, rows=None):
    lines = elsa.Phantom([elsa.Ellipsoid(0.05, (0.3, -0.2, 0), (3, 2.5, 900))]).project(beam, rows)
    return elsa.Scan(lines, beam.angles)


@pytest.mark.parametrize("rows", [1, 5])
@pytest.mark.parametrize("method", ["fbp", "sirt", "cgls", "tv"])
def test_every_method_gives_the_attenuation_of_a_fan_or_cone_scan(method, rows):
    scan = scan_of(elsa.ConeBeam(elsa.full_turn(60), rows, 36, center=16, **FAN))
    volume = elsa.reconstruct(scan, method=method, input="attenuation", **FAN)
    assert volume[rows // 2, 13:23, 13:23].mean() == pytest.approx(0.05, 0.01)


@pytest.mark.parametrize("slices", [(0, 24), (17, 20)])
def test_a_solver_does_not_pile_a_long_object_into_the_outer_slices_of_a_cone(slices):
    scan = scan_of(elsa.ConeBeam(elsa.full_turn(40), 24, 36, **FAN))
    volume = elsa.reconstruct(scan, method="cgls", input="attenuation", slice_range=slices, **FAN)
    # The first and the last of all slices are missed by half of the views, so the data do not settle them.
    settled = [0 < z < 23 for z in range(*slices)]
    assert volume[settled, 13:23, 13:23].mean((1, 2)) == pytest.approx(0.05, 0.01)


@pytest.mark.parametrize("rows", [1, 12])
def test_a_fan_or_cone_scan_is_denoised(rows):
    beam = elsa.ConeBeam(elsa.full_turn(160), rows, 64, **FAN)
    lines = 0.1 * elsa.Phantom.foam(15, 6, seed=1).project(beam)
    scan = elsa.Scan(elsa.poisson_counts(lines, 200), beam.angles)
    truth = elsa.fbp(elsa.Projector(beam, (rows, 64, 64)), lines)
    noisy, clean = elsa.reconstruct(scan, white_level=200, **FAN), elsa.denoise(scan, steps=150, white_level=200, **FAN)
    assert elsa.volume_psnr(clean, truth) > elsa.volume_psnr(noisy, truth) + 3


def test_the_flags_of_tv_count_lengths_in_voxels():
    beam = elsa.ParallelBeam(elsa.half_turn(20), 24, 0.5)
    scan = scan_of(beam, 3)
    options = {"input": "attenuation", "center": 11.5, "air": "off", "iterations": 30, "bounds": (0, np.inf)}
    volume = elsa.reconstruct(scan, method="tv", weight=0.3, pixel_size=0.5, **options)
    A = elsa.Projector(elsa.ParallelBeam(beam.angles, 24), (3, 24, 24))
    assert gap(volume * 0.5, elsa.tv(A, scan.projections.read(), 30, weight=0.3, bounds=(0, None))) < 1e-3


def test_the_command_applies_a_saved_model_and_refuses_another_geometry(tmp_path):
    beam = elsa.FanBeam(elsa.full_turn(30), 36, **FAN)
    A, scan = elsa.Projector(beam, (30, 30)), scan_of(beam)
    model = ml.models.learned_primal_dual(A, 2, width=8)
    model.save(tmp_path / "m")
    elsa.write_scan(tmp_path / "s.h5", scan)
    flags = ["--input=attenuation", "--air=off", *(f"--{name.replace('_', '-')}={FAN[name]}" for name in FAN)]
    words = ["reconstruct", "s.h5", "-o", "v.npy", "--overwrite", *flags]

    done = command(*words, "--model=m", "--json", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["shape"] == [1, 30, 30]
    assert_close(np.load(tmp_path / "v.npy"), model.predict(scan.projections.read().reshape(1, 1, 30, 36))[0])
    assert "BackProjector" in command("info", "m", cwd=tmp_path).stdout
    for more, cause in {
        "--method=learned --model=m --view-range=0:29": "the scan has (29, 36)",
        "--method=learned --model=m --center=15": "the center 17.5",
        "--method=learned": "needs --model",
        "--method=pnp --model=m": "use --method learned",
        "--method=fbp --model=m": "takes no --model",
        "--method=tv --bounds=1:0": "leave no value",
    }.items():
        done = command(*words, *more.split(), cwd=tmp_path)
        assert done.returncode == 2
        assert cause in done.stderr


@pytest.mark.parametrize("views", [24, 72])
def test_plug_and_play_with_a_saved_denoiser_beats_fbp_and_stays_there(views, tmp_path):
    first, _ = elsa.simulate(size=48, slices=4, views=views, photons=300, seed=1)
    elsa.denoise(first, steps=200, save_model=tmp_path / "m")
    scan, truth = elsa.simulate(size=48, slices=4, views=views, photons=300, seed=2)
    plain = elsa.volume_psnr(elsa.reconstruct(scan), truth)
    for iterations in (None, 30):
        volume = elsa.reconstruct(scan, method="pnp", model=tmp_path / "m", iterations=iterations)
        assert elsa.volume_psnr(volume, truth) > plain + 2


def test_the_limited_angle_example_reaches_its_scores(tmp_path):
    if not DATA.exists():
        pytest.skip("the sample scans are absent")
    files = [DATA / "htc2022_fan.h5", DATA / "htc2022_segmentation.png", tmp_path / "p.png"]
    output = subprocess.check_output([sys.executable, ROOT / "examples" / "limited_angle.py", *files], text=True)
    _, bounded, disc = np.array(re.findall(r"([\d.]+) overall, (-?[\d.]+) inside", output), float)
    assert bounded[0] > 0.72
    # A plain disc scores 0.79 overall, and 0 inside.
    assert disc.min() > 0.79
