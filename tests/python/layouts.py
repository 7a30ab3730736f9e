"""One scan in the layouts that scanners write, made with h5py, tifffile and Pillow."""

import h5py
import hdf5plugin
import numpy as np
import tifffile
from PIL import Image

import elsa

_SCAN = elsa.simulate("shepp-logan", size=40, slices=18, views=30, photons=200, center=20.25)[0]
_RANDOM = np.random.default_rng(0)
DARKS = _RANDOM.integers(2, 5, (2, 18, 40)).astype("u2")
FLATS = _RANDOM.integers(195, 210, (4, 18, 40)).astype("u2")
VIEWS = np.minimum(_SCAN.projections.read() + 3, 255).astype("u2")
DEGREES = np.rad2deg(_SCAN.angles)
ENDS = {"angles": (DEGREES[0], DEGREES[-1])}
# Darks first; flats before, between and after; and a frame that is invalid.
KEYS = np.r_[2, 2, 1, [0] * 12, 1, 3, 1, [0] * 18, 1]
FRAMES = np.zeros((len(KEYS), 18, 40), "u2")
FRAMES[KEYS == 0], FRAMES[KEYS == 1], FRAMES[KEYS == 2] = VIEWS, FLATS, DARKS


def assert_close(got, expected):
    assert got.shape == expected.shape
    assert np.abs(got - expected).max() <= 1e-5 * np.abs(expected).max()


def exchange(folder, **storage):
    with h5py.File(folder / "s.h5", "w") as file:
        for name, values in {"data": VIEWS, "data_white": FLATS, "data_dark": DARKS}.items():
            chunks = storage.get("chunks") and tuple(np.minimum(storage["chunks"], values.shape))
            file.create_dataset(f"exchange/{name}", data=values, **storage | {"chunks": chunks})
        file["exchange/theta"] = DEGREES
    return folder / "s.h5", {}


def nexus(folder, frames="inside"):
    with h5py.File(folder / "s.nxs", "w") as file:
        detector = file.create_group("entry/instrument/camera")
        detector["image_key"] = KEYS
        file["entry/sample/rotation_angle"] = np.deg2rad(DEGREES)[np.maximum(np.cumsum(KEYS == 0) - 1, 0)]
        file["entry/sample/rotation_angle"].attrs["units"] = "rad"
        file["entry/data/data"] = h5py.SoftLink("/entry/instrument/camera/data")
        file["entry/loop"] = file["entry"]
        file["entry/unused"] = h5py.ExternalLink("gone.h5", "/x")
        layout = h5py.VirtualLayout(FRAMES.shape, "u2")
        for name, part in {"a.h5": slice(0, 20), "b.h5": slice(20, None), "all.h5": slice(None)}.items():
            with h5py.File(folder / name, "w") as source:
                source.create_dataset("frames", data=FRAMES[part], chunks=(1, 18, 40), compression="gzip")
            if name != "all.h5":
                layout[part] = h5py.VirtualSource(name, "frames", FRAMES[part].shape)
        if frames == "virtual":
            detector.create_virtual_dataset("data", layout)
        else:
            detector["data"] = FRAMES if frames == "inside" else h5py.ExternalLink("/beamline/all.h5", "/frames")
    return folder / "s.nxs", {}


def any_hdf5(folder):
    with h5py.File(folder / "s.hdf", "w") as file, h5py.File(folder / "other.h5", "w") as other:
        file["a/b"], file["a/c"], other["x"], other["y"] = VIEWS.astype("f8"), VIEWS, FLATS, DARKS
    return folder / "s.hdf", ENDS | {
        "dataset": "a/b",
        "flats": f"{folder}/other.h5:/x",
        "darks": f"{folder}/other.h5:/y",
    }


def npy(folder, convert=np.asarray):
    for name, values in {"s": VIEWS, "flats": FLATS, "darks": DARKS, "angles": DEGREES}.items():
        np.save(folder / f"{name}.npy", convert(values) if values.ndim == 3 else values)
    return folder / "s.npy", {}


def tiff_folder(folder, names=("p_{}.TIF", "flat_{}.tiff", "dark{}.tif")):
    for pattern, frames in zip(names, (VIEWS, FLATS, DARKS), strict=True):
        for number, frame in enumerate(frames):
            (folder / pattern).parent.mkdir(exist_ok=True)
            tifffile.imwrite(folder / pattern.format(number + 1), frame)
    tifffile.imwrite(folder / "overview.tif", np.zeros((3, 3), "u1"))
    (folder / "notes.txt").write_text("a stray file")
    (folder / "._p_1.TIF").write_text("what a Mac leaves")
    return folder, ENDS


def tiff_pattern(folder):
    tiff_folder(folder)
    return folder / "p_*.TIF", ENDS | {"flats": folder / "flat_*", "darks": sorted(folder.glob("dark*"))}


def tiff_stack(folder, dtype="u2", pillow=None, **options):
    for name, values in {"s2.tif": VIEWS, "s2_flats.tif": FLATS, "darks.tif": DARKS, "s_flats.tif": DARKS}.items():
        if pillow:
            pages = [Image.fromarray(frame) for frame in values]
            pages[0].save(folder / name, save_all=True, append_images=pages[1:], compression=pillow)
        else:
            tifffile.imwrite(folder / name, values.astype(dtype), photometric="minisblack", **options)
    return folder / "s2.tif", ENDS


BY_VIEW = {"chunks": (1, 18, 40)}
LAYOUTS = {
    "data exchange": exchange,
    "gzip by view": lambda f: exchange(f, compression="gzip", **BY_VIEW),
    "gzip in blocks": lambda f: exchange(f, compression="gzip", chunks=(7, 5, 16)),
    "gzip by sinogram": lambda f: exchange(f, compression="gzip", chunks=(30, 1, 40)),
    "bitshuffle": lambda f: exchange(f, **hdf5plugin.Bitshuffle(), **BY_VIEW),
    "lz4": lambda f: exchange(f, **hdf5plugin.LZ4(), **BY_VIEW),
    "blosc": lambda f: exchange(f, **hdf5plugin.Blosc(), **BY_VIEW),
    "nexus": nexus,
    "nexus, linked": lambda f: nexus(f, "linked"),
    "nexus, virtual": lambda f: nexus(f, "virtual"),
    "any hdf5": any_hdf5,
    "npy": npy,
    "npy, big-endian in Fortran's order": lambda f: npy(f, lambda x: np.asfortranarray(x, ">f8")),
    "npy of halves": lambda f: npy(f, lambda x: x.astype("f2")),
    "folder": tiff_folder,
    "folders": lambda f: tiff_folder(f, ("tomo/{:04}.tif", "flats/{:04}.tif", "darks/{:04}.tif")),
    "folder beside its flats": lambda f: (
        tiff_folder(f, ("tomo/{:04}.tif", "flats/{:04}.tif", "dark_{}.tif"))[0] / "tomo",
        ENDS,
    ),
    "folder of a nexus file": lambda f: (nexus(f, "virtual")[0].parent, {}),
    "folder of a dark object": lambda f: tiff_folder(
        f, ("dark_ale_{}.tif", "dark_ale_ff{}.tif", "dark_ale_dark{}.tif")
    ),
    "pattern": tiff_pattern,
    "stack": tiff_stack,
    "bigtiff": lambda f: tiff_stack(f, "f4", bigtiff=True),
    "big-endian": lambda f: tiff_stack(f, "i4", byteorder=">", rowsperstrip=5),
    "imagej": lambda f: tiff_stack(f, imagej=True),
    "imagej beyond 4 GB": lambda f: tiff_stack(f, imagej=True, truncate=True, byteorder=">"),
    "tiled": lambda f: tiff_stack(f, "u1", tile=(16, 16)),
    "deflated": lambda f: tiff_stack(f, compression="zlib", predictor=True, rowsperstrip=4, byteorder=">"),
    "deflated tiles": lambda f: tiff_stack(f, "u4", compression="zlib", tile=(16, 32)),
    "lzw": lambda f: tiff_stack(f, pillow="tiff_lzw"),
    "packbits": lambda f: tiff_stack(f, pillow="packbits"),
}
