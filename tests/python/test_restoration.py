"""The scanner's model, alignment and restoration, on analytic projections with faults that NumPy and SciPy add."""

import numpy as np
import pytest
from scipy.ndimage import binary_erosion, gaussian_filter, shift

import elsa

SIZE, ROWS = 96, 8
CENTER = (SIZE - 1) / 2


def scanned(angles, photons, *, blur=0.0, gains=0.0, shifts=None, width=0.85, seed=0, phantom=None):
    """A scan of foam, and its truth."""
    random = np.random.default_rng(seed)
    phantom = phantom or elsa.Phantom.foam(width * SIZE, ROWS, seed)
    lines = phantom.project(elsa.ParallelBeam(angles, columns=SIZE), ROWS)
    factor = 1.2 / lines.max()
    if shifts is not None:
        lines = np.stack([shift(view, (0, by), mode="nearest") for view, by in zip(lines, shifts, strict=True)])
    counts = gaussian_filter(
        random.poisson(photons * np.exp(-factor * lines)).astype("f4"), (0, blur, blur), mode="mirror"
    )
    counts *= 1 + random.normal(0, gains, (ROWS, SIZE))
    flat = np.full((ROWS, SIZE), photons)
    return elsa.Scan(counts, angles, flats=flat, darks=0 * flat), factor * phantom.sample((ROWS, SIZE, SIZE))


def findings(scan, **options):
    return elsa.denoise(scan, steps=1, center=CENTER, return_report=True, **options)[1]


@pytest.mark.parametrize("seed", range(8))
def test_the_scanner_is_told_from_its_scan(seed):
    random = np.random.default_rng(seed)
    photons, blur = 10 ** random.uniform(2, 4), random.uniform(0.6, 1.1) * (seed % 2)
    gains, views = 0.03 * (seed // 2 % 2), [40, 144][seed // 4]
    report = findings(scanned(elsa.half_turn(views), photons, blur=blur, gains=gains, seed=seed)[0])
    assert report["scanner"]["photons"] == pytest.approx(photons, rel=0.25)
    assert report["scanner"]["gain"] == pytest.approx(1, rel=0.3)
    assert report["corrections"].get("blur", 0) == pytest.approx(blur, abs=0.12)
    assert "shifts" not in report["corrections"]
    assert not report["truncated"]
    if not gains or gains**2 * views * photons > 10:
        assert report["corrections"].get("rings", 0) == pytest.approx(gains, rel=0.3)


def test_the_detail_of_a_wide_object_is_not_taken_for_a_blur():
    report = findings(scanned(elsa.half_turn(90), 20000, width=1.5)[0])
    assert report["truncated"]
    assert "blur" not in report["corrections"]


def test_layers_around_the_axis_are_not_taken_for_rings():
    x = np.arange(SIZE) - CENTER
    radii = np.arange(3, 45, 1.7)
    lines = sum((-1) ** i * 2 * np.sqrt(np.maximum(r**2 - x**2, 0)) for i, r in enumerate(radii[::-1])) / 50
    counts = np.random.default_rng(0).poisson(np.broadcast_to(1e4 * np.exp(-lines), (144, ROWS, SIZE)))
    scan = elsa.Scan(counts, elsa.half_turn(144), flats=np.full((ROWS, SIZE), 1e4))
    assert "rings" not in findings(scan)["corrections"]


def test_frames_that_are_stored_twice_count_once():
    scan, truth = scanned(elsa.half_turn(72), 300)
    twice = elsa.Scan(np.repeat(scan.projections.read(), 2, 0), np.repeat(scan.angles, 2), flats=scan.flats.read())
    one, two = (elsa.denoise(each, steps=200, center=CENTER, return_report=True) for each in (scan, twice))
    assert two[1]["scanner"]["photons"] == pytest.approx(one[1]["scanner"]["photons"], rel=0.05)
    assert elsa.volume_psnr(two[0], truth) > elsa.volume_psnr(one[0], truth) - 0.7


@pytest.mark.parametrize(("jitter", "turn"), [(0.5, np.pi), (1.5, np.pi), (1.0, 2 * np.pi)])
def test_views_that_jump_are_aligned_for_any_method(jitter, turn):
    angles = np.arange(144) * turn / 144
    shifts = np.random.default_rng(1).normal(0, jitter, 144)
    rigid = np.stack([np.ones(144), np.cos(angles), np.sin(angles)], 1)
    shifts -= rigid @ np.linalg.lstsq(rigid, shifts, rcond=None)[0]
    (still, truth), (shaken, _) = (scanned(angles, 5000, shifts=by) for by in (None, shifts))
    volume, report = elsa.reconstruct(shaken, return_report=True)
    assert report["center"] == pytest.approx(CENTER, abs=0.1)
    assert report["corrections"] == {"shifts": pytest.approx(shifts.std(), rel=0.1)}
    expected = elsa.volume_psnr(elsa.reconstruct(still, center=CENTER), truth)
    assert elsa.volume_psnr(volume, truth) > expected - 0.4
    assert elsa.volume_psnr(elsa.reconstruct(shaken, center=CENTER, no_align=True), truth) < expected - 1
    assert np.array_equal(elsa.reconstruct(shaken, slice_range=(2, 4)), volume[2:4])


@pytest.mark.parametrize(("across", "along"), [(0, 0.6), (0, 1.5), (1, 1)])
def test_views_that_jump_along_the_axis_are_aligned(across, along):
    angles, phantom = elsa.half_turn(144), elsa.Phantom.foam(80, 56, 3)
    lines = phantom.project(elsa.ParallelBeam(angles, columns=SIZE), 56)
    shifts = np.random.default_rng(2).normal(0, (along, across), (144, 2))
    rigid = np.stack([np.ones(144), np.cos(angles), np.sin(angles)], 1)
    shifts -= rigid @ np.linalg.lstsq(rigid, shifts, rcond=None)[0]

    def volume(views, **options):
        counts = elsa.poisson_counts(views[:, 8:48] * (1.2 / lines.max()), 5000)
        scan = elsa.Scan(counts, angles, flats=np.full((40, SIZE), 5000))
        return elsa.reconstruct(scan, center=CENTER, return_report=True, **options)

    def score(views, **options):
        return elsa.volume_psnr(volume(views, **options)[0][5:35], truth)

    truth = phantom.sample((56, SIZE, SIZE))[13:43] * (1.2 / lines.max())
    shaken = np.stack([shift(view, by, mode="nearest") for view, by in zip(lines, shifts, strict=True)])
    whole, report = volume(shaken)
    assert report["corrections"]["axial_shifts"] == pytest.approx(shifts[:, 0].std(), rel=0.15)
    level = np.stack([shift(view, (0, by), mode="nearest") for view, by in zip(lines, shifts[:, 1], strict=True)])
    assert score(shaken) > score(level) - 0.5 > score(shaken, no_align=True)
    assert np.array_equal(volume(shaken, slice_range=(1, 20))[0], whole[1:20])
    assert volume(lines)[1]["corrections"] == {}


def test_stripes_of_the_beam_that_move_are_not_taken_for_shifts():
    scan = elsa.simulate(size=SIZE, slices=32, photons=1e4)[0]
    moves = np.random.default_rng(0).normal(0, 1, (len(scan.angles), 1, 1))
    counts = scan.projections.read() * (1 + 0.1 * np.sin((np.arange(32)[:, None] - moves) / 2))
    report = elsa.reconstruct(elsa.Scan(counts, scan.angles, flats=scan.flats.read()), return_report=True)[1]
    assert report["corrections"] == {}


@pytest.mark.parametrize("period", [3, 6])
def test_the_resolution_is_where_the_object_has_no_more_detail(period):
    random = np.random.default_rng(0)
    frequencies = np.hypot(*np.meshgrid(*[np.fft.fftfreq(SIZE)] * 2))
    window = np.exp(-np.add.outer(*[(np.arange(SIZE) - CENTER) ** 2] * 2) / 400)
    slices = window * (
        3 + np.fft.ifft2(np.fft.fft2(random.normal(size=(5, SIZE, SIZE))) * (frequencies < 1 / period)).real
    )
    angles = elsa.half_turn(300)
    lines = elsa.Projector(elsa.ParallelBeam(angles, columns=SIZE), slices.shape)(slices.astype("f4"))
    counts = elsa.poisson_counts(lines / lines.max(), 3e5)
    for copies in (1, 2):
        scan = elsa.Scan(np.repeat(counts, copies, 0), np.repeat(angles, copies), flats=np.full((5, SIZE), 3e5))
        assert findings(scan, pixel_size=0.1)["resolution"] == pytest.approx(0.1 * period, rel=0.15)


def test_no_sound_scan_is_aligned():
    for seed in range(60):
        random = np.random.default_rng(seed)
        views = random.integers(32, 200)
        angles = np.arange(views) * random.choice([2, np.pi, 2 * np.pi]) / views
        faults = {"blur": random.choice([0, 0.8]), "gains": random.choice([0, 0.02]), "width": random.uniform(0.4, 1.5)}
        phantom = elsa.Phantom.shepp_logan(0.9 * SIZE) if seed % 3 == 0 else None
        scan = scanned(angles, 10 ** random.uniform(1, 7), seed=seed, phantom=phantom, **faults)[0]
        report = elsa.reconstruct(scan, center=CENTER, size=8, return_report=True)[1]
        assert set(report["corrections"]) <= ({"rings"} if faults["gains"] else set()), seed
        assert not [line for line in report["warnings"] if "jump" in line], seed


CONDITIONS = {
    "few views": (elsa.half_turn(24), 5000, {}),
    "wedge": (elsa.half_turn(144)[:108], 3000, {}),
    "blur and rings": (elsa.half_turn(72), 1500, {"blur": 0.8, "gains": 0.01}),
}


@pytest.mark.parametrize("name", CONDITIONS)
def test_denoising_beats_every_blur_and_tv(name):
    angles, photons, faults = CONDITIONS[name]
    scan, truth = scanned(angles, photons, **faults)
    volume = elsa.denoise(scan, steps=600, center=CENTER)
    noisy = elsa.reconstruct(scan, center=CENTER)
    rivals = [gaussian_filter(noisy, width) for width in (0, 0.5, 0.7, 1, 1.5)]
    rivals.append(elsa.reconstruct(scan, center=CENTER, method="tv", bounds=(0, None)))
    assert elsa.volume_psnr(volume, truth) > max(elsa.volume_psnr(rival, truth) for rival in rivals) + 1


@pytest.mark.parametrize("name", CONDITIONS)
def test_large_uniform_regions_keep_their_level(name):
    angles, photons, faults = CONDITIONS[name]
    rods = [(1, (0, 0, 0), 40), (0.5, (-16, 8, 0), 14), (-0.4, (17, -6, 0), 15)]
    phantom = elsa.Phantom([elsa.Ellipsoid(value, at, (r, r, 1e6)) for value, at, r in rods])
    scan, truth = scanned(angles, photons, phantom=phantom, **faults)
    volume = elsa.denoise(scan, center=CENTER)
    for level in truth.max() * np.array([1, 1.5, 0.6]) / 1.5:
        solid = binary_erosion(np.isclose(truth, level, rtol=1e-3), np.ones((1, 7, 7)))
        assert volume[solid].mean() == pytest.approx(level, rel=0.01)


@pytest.mark.parametrize("photons", [8, 30])
def test_few_counts_do_not_raise_the_level(photons):
    rod = elsa.Phantom([elsa.Ellipsoid(1, (0, 0, 0), (40, 40, 1e6))])
    scan, truth = scanned(elsa.half_turn(600), photons, phantom=rod)
    middle = np.s_[:, 24:72, 24:72]
    assert elsa.reconstruct(scan, center=CENTER)[middle].mean() > 1.03 * truth[middle].mean()
    assert elsa.denoise(scan, steps=300, center=CENTER)[middle].mean() == pytest.approx(truth[middle].mean(), rel=0.01)


def test_a_region_that_the_views_show_below_zero_is_not_clipped():
    phantom = elsa.Phantom(
        [elsa.Ellipsoid(1, (0, 0, 0), (40, 40, 1e6)), elsa.Ellipsoid(-1.2, (0, 0, 0), (12, 12, 1e6))]
    )
    scan, truth = scanned(elsa.half_turn(144), 3000, phantom=phantom)
    middle = np.s_[:, 43:53, 43:53]
    assert elsa.denoise(scan, steps=200, center=CENTER)[middle].mean() == pytest.approx(truth[middle].mean(), rel=0.1)


def test_an_interior_scan_keeps_the_level_of_fbp_and_loses_its_noise():
    scan, _ = scanned(elsa.half_turn(144), 500, width=1.5)
    clean = elsa.reconstruct(scanned(elsa.half_turn(144), 1e9, width=1.5)[0], center=CENTER)
    volume = elsa.denoise(scan, steps=300, center=CENTER)
    assert volume[:, 24:72, 24:72].mean() == pytest.approx(clean[:, 24:72, 24:72].mean(), rel=0.01)
    assert elsa.volume_psnr(volume, clean) > elsa.volume_psnr(elsa.reconstruct(scan, center=CENTER), clean) + 6


def test_a_half_acquisition_is_denoised():
    angles, phantom = elsa.full_turn(240), elsa.Phantom.foam(90, 4, 0)
    lines = phantom.project(elsa.ParallelBeam(angles, columns=64, center=12), 4)
    scan = elsa.Scan(elsa.poisson_counts(lines * (1.2 / lines.max()), 300), angles, flats=np.full((4, 64), 300))
    noisy, clean = elsa.reconstruct(scan, center=12), elsa.denoise(scan, center=12, steps=300)
    truth = phantom.sample(noisy.shape) * (1.2 / lines.max())
    blurs = [elsa.volume_psnr(gaussian_filter(noisy, width), truth) for width in (0.5, 0.7, 1, 1.5)]
    assert elsa.volume_psnr(clean, truth) > max(blurs) + 1


@pytest.fixture
def harmful(tmp_path):
    elsa.denoise(scanned(elsa.half_turn(72), 1000)[0], steps=1, save_model=tmp_path / "m")
    model = elsa.ml.load(tmp_path / "m")
    model.set_parameter("out.bias", model.parameter("out.bias") + 5)
    model.save(tmp_path / "m")
    return tmp_path / "m"


def test_a_network_that_does_harm_is_not_written(harmful):
    scan, truth = scanned(elsa.half_turn(72), 1000)
    volume, report = elsa.denoise(scan, model=harmful, return_report=True)
    assert report["written"] in ("tv", "blur")
    assert report["candidates"]["network"] < 0
    blurs = [gaussian_filter(elsa.reconstruct(scan), (0, width, width)) for width in (0, 0.5, 0.7, 1)]
    assert elsa.volume_psnr(volume, truth) > max(elsa.volume_psnr(blur, truth) for blur in blurs) - 0.3


def test_a_scan_that_nothing_improves_is_written_as_fbp(harmful):
    x = np.arange(SIZE) - CENTER
    lines = np.broadcast_to(np.exp(-(x**2) / 200), (144, 2, SIZE)).copy()
    scan = elsa.Scan(lines, elsa.half_turn(144))
    options = {"input": "attenuation", "center": CENTER}
    volume, report = elsa.denoise(scan, model=harmful, return_report=True, **options)
    assert (report["written"], report["estimated_gain"]) == ("fbp", 0)
    assert "does not help" in report["warnings"][0]
    assert np.array_equal(volume, elsa.reconstruct(scan, **options))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("fringes", [0, 1])
def test_the_detectors_blur_is_left_where_edges_have_fringes(fringes, seed):
    angles = elsa.half_turn(144)
    lines = elsa.Phantom.foam(64, 4, seed).project(elsa.ParallelBeam(angles, columns=96), 4)
    light = np.exp(-lines / lines.max())
    # The transport of intensity, over a short way.
    light[..., 1:-1] -= fringes * np.diff(light, 2)
    counts = gaussian_filter(np.random.default_rng(seed).poisson(2e4 * light).astype(float), (0, 0.8, 0.8))
    scan = elsa.Scan(counts, angles, flats=np.full((4, 96), 2e4))
    report = elsa.denoise(scan, steps=1, effort="quick", center=47.5, return_report=True)[1]
    assert any("have fringes" in text for text in report["assumptions"]) == bool(fringes)
    assert any("detector blurs" in text for text in report["assumptions"]) != bool(fringes)
