import gc
import pickle

import astra
import h5py
import numpy as np
import pytest
import scipy.sparse.linalg
import tifffile
import torch
from launcher import run_command
from twins import assert_close, noise

import elsa

ANGLES = elsa.half_turn(30)


def projector(shape=(20, 24)):
    return elsa.Projector(elsa.ParallelBeam(ANGLES, columns=32), shape=shape)


def test_the_projector_pair_equals_astras():
    angles = np.random.default_rng(0).uniform(0, 7, 25)
    geometry = astra.geom_postalignment(astra.create_proj_geom("parallel", 1, 50, angles), 24.5 - 22.25)
    theirs = astra.OpTomo(astra.create_projector("linear", geometry, astra.create_vol_geom(30, 36)))
    ours = elsa.Projector(elsa.ParallelBeam(angles, 50, center=22.25), (30, 36))
    assert_close(ours(noise(30, 36)), theirs.FP(noise(30, 36)))
    assert_close(ours.T(noise(25, 50)), theirs.BP(noise(25, 50)))


def test_operators_transpose_pickle_and_convert_to_scipy():
    A = projector()
    matrix = A.to_scipy()
    assert A.T.T is A
    assert A.norm() == pytest.approx(scipy.sparse.linalg.svds(matrix, 1, return_singular_vectors=False, rng=0)[0], 1e-4)
    assert_close(matrix.rmatvec(noise(960)), A.T(noise(30, 32)).ravel())
    for operator in (A, A.T, elsa.Fbp(A, "hann"), elsa.Fbp(A).T):
        x = noise(*operator.domain_shape)
        assert np.array_equal(pickle.loads(pickle.dumps(operator))(x), operator(x))
    assert pickle.loads(pickle.dumps(A.geometry)) == A.geometry != elsa.ParallelBeam(ANGLES, 31)
    assert repr(A.T) == "Adjoint((30, 32) -> (20, 24))"


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x.astype(">f4"),
        lambda x: x.astype(np.float64),
        lambda x: x.astype(np.int16),
        lambda x: np.asfortranarray(x),
        lambda x: x[::-1].copy()[::-1],
        lambda x: np.frombuffer(b"x" + x.tobytes(), np.float32, offset=1).reshape(x.shape),
        lambda x: np.broadcast_to(x, x.shape),
        lambda x: x.tolist(),
        lambda x: torch.tensor(x),
        lambda x: torch.tensor(x, requires_grad=True).bfloat16(),
    ],
)
def test_other_kinds_of_array_are_converted(convert):
    x = np.round(9 * noise(20, 24))
    assert np.array_equal(projector()(convert(x)), projector()(x))


@pytest.mark.parametrize("wrap", [np.asarray, torch.from_numpy])
def test_contiguous_float32_is_shared_and_kept_alive(wrap):
    values = np.zeros((2, 1, 3), np.float32)
    frames = elsa.Scan(wrap(values), [0, 1]).projections
    values += 7
    del values
    gc.collect()
    result = frames.read(slice(1, None))
    assert not result.flags.owndata
    del frames
    gc.collect()
    assert result.tolist() == [[[7, 7, 7]]]


def test_every_flag_is_a_keyword(tmp_path):
    scan, truth = elsa.simulate("shepp-logan", size=48, slices=4, photons=1e7, center=25)
    elsa.write_scan(tmp_path / "s.h5", scan)
    volume, report = elsa.reconstruct(
        elsa.read_scan(tmp_path / "s.h5"), method="fbp", center="auto", return_report=True
    )
    assert report["center"] == pytest.approx(25, abs=0.1)
    assert elsa.volume_psnr(volume, truth) > 22

    options = {
        "center": report["center"],
        "slice_range": range(1, 3),
        "pixel_size": 0.5,
        "angles": (0, 177.5),
        "threads": 1,
    }
    readers = {"v.tif": tifffile.imread, "v.npy": np.load, "v.h5": lambda path: h5py.File(path)["exchange/data"][:]}
    for name, read in readers.items():
        assert elsa.reconstruct(tmp_path / "s.h5", output=tmp_path / name, **options)["units"] == "1/mm"
        assert_close(read(tmp_path / name), 2 * volume[1:3])
    with pytest.raises(OSError, match="exists already"):
        elsa.reconstruct(scan, output=tmp_path / "v.tif")
    with pytest.raises(OSError, match="no such file"):
        elsa.read_scan(tmp_path / "none.h5")

    clean = elsa.denoise(scan, steps=3, seed=1, save_model=tmp_path / "m")
    assert np.array_equal(elsa.denoise(scan, model=tmp_path / "m"), clean)


def test_scans_as_h5py_writes_them(tmp_path):
    scan, _ = elsa.simulate(size=32, slices=2)
    with h5py.File(tmp_path / "s.h5", "w") as file:
        file.create_dataset(
            "exchange/data", data=scan.projections.read().astype(">u2"), compression="gzip", shuffle=True
        )
        file["exchange/data_white"] = scan.flats.read()[0]
        file["exchange/theta"] = np.rad2deg(scan.angles)
        file["exchange/theta"].attrs["units"] = np.bytes_("deg")
        file.create_dataset("lzf/data", data=noise(48, 2, 32), compression="lzf")
        file.create_dataset("unwritten/data", (48, 2, 32), "f4")
        file["text/data"] = "words"
        file["lzf/theta"] = file["unwritten/theta"] = file["exchange/theta"]
    assert_close(elsa.reconstruct(tmp_path / "s.h5"), elsa.reconstruct(scan))
    # In a process of its own, since h5py lends its filter to an elsa that shares its HDF5.
    done = run_command("reconstruct", "s.h5", "--dataset=/lzf/data", "-o", "v.tif", cwd=tmp_path)
    assert "filter 32000 'lzf'" in done.stderr
    for group, cause in {"unwritten": "never written", "text": "expected numbers"}.items():
        with pytest.raises(OSError, match=cause):
            elsa.read_scan(tmp_path / "s.h5", dataset=f"/{group}/data")


def test_a_module_has_the_operators_first_and_second_derivatives():
    A = projector()
    layer = elsa.torch.as_module(A)
    x = torch.tensor(noise(2, 3, 20, 24), requires_grad=True)
    with torch.autocast("cpu"):
        y = layer(x.bfloat16())
    assert (y.shape, y.dtype) == ((2, 3, 30, 32), torch.float32)
    (first,) = torch.autograd.grad(layer(x).square().sum() / 2, x, create_graph=True)
    assert_close(A.T(A(x[1, 2])), first[1, 2])
    (second,) = torch.autograd.grad(first.square().sum() / 2, x)
    assert_close(A.T(A(first[1, 2])), second[1, 2])
    with pytest.raises(ValueError, match=r"ends in \(20, 24\)"):
        layer(y)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_module_works_in_dataloader_workers(start):
    layer = elsa.torch.as_module(projector((4, 80, 80)))
    images = torch.tensor(noise(3, 4, 80, 80))
    expected = layer(images)
    loader = torch.utils.data.DataLoader(
        images, None, collate_fn=layer, num_workers=1, multiprocessing_context=start, timeout=120
    )
    assert torch.equal(torch.stack(list(loader)), expected)
