"""No argument crashes the interpreter, or raises anything but the errors that the manual names."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import elsa
from elsa import ml

ANGLES = elsa.half_turn(8)
BEAM = elsa.ParallelBeam(ANGLES, 8)
A = elsa.Projector(BEAM, (8, 8))
SCAN = elsa.simulate(size=8, slices=2)[0]
IMAGES = np.ones((2, 1, 8, 8), np.float32)
X = ml.Input((1, None, None))
MODEL = ml.Sequential((1, None, None), [ml.Conv2D(1, 3, name="c")])
MODEL.compile("mse", ml.Sgd(0))


def run_layer(kind):
    return lambda *arguments, **options: ml.Model(X, kind(*arguments, **options)(X)).backpropagate(IMAGES, IMAGES)


# A function, and arguments that it takes. One of them at a time is replaced.
CALLS = {
    "beam": (elsa.ParallelBeam, {"angles": ANGLES, "columns": 8, "pixel_size": 1, "center": None}),
    "projector": (
        lambda **k: elsa.Projector(**k).norm(1),
        {"geometry": BEAM, "shape": (8, 8), "voxel_size": 1, "device": None},
    ),
    "apply": (lambda x, y: (A(x), A.T(y), elsa.fbp(A, y)), {"x": IMAGES[0, 0], "y": IMAGES[0, 0]}),
    "scan": (
        lambda **k: elsa.reconstruct(elsa.Scan(**k)),
        {
            "projections": np.ones((8, 2, 8)),
            "angles": ANGLES,
            "flats": np.full((2, 8), 9),
            "darks": None,
            "pixel_size": 1,
        },
    ),
    "frames": (SCAN.projections.read, {"frames": (0, 1), "rows": None}),
    "reconstruct": (
        elsa.reconstruct,
        {"scan": SCAN}
        | dict.fromkeys(["center", "pixel_size", "size", "slice_range", "view_range", "filter", "white_level"]),
    ),
    "center": (elsa.find_center, {"line_integrals": IMAGES[0, 0], "angles": ANGLES}),
    "simulate": (elsa.simulate, {"phantom": "foam", "size": 8, "slices": 1, "views": 4, "photons": 9, "center": 3}),
    "phantom": (
        lambda shape, rows: (p := elsa.Phantom.shepp_logan(8)).sample(shape).sum() + p.project(BEAM, rows),
        {"shape": (4, 4), "rows": 1},
    ),
    "counts": (elsa.poisson_counts, {"line_integrals": IMAGES, "photons": 9}),
    "splits": (
        lambda **k: elsa.Noise2Inverse(**k).batch(0),
        {"parts": IMAGES, "neighbours": 0, "patch_size": 8, "batch_size": 1},
    ),
    "input": (lambda shape: ml.Sequential(shape, [ml.Scale(1)]).summary(), {"shape": (1, 2)}),
    "model": (ml.Model, {"inputs": X, "outputs": X, "device": None}),
    "sequential": (ml.Sequential, {"input_shape": (1,), "layers": []}),
    "conv": (
        run_layer(ml.Conv2D),
        {"filters": 1, "kernel": 3, "stride": 1, "padding": 1, "dilation": 1, "groups": 1, "activation": None},
    ),
    "transpose": (
        run_layer(ml.Conv2DTranspose),
        {"filters": 1, "kernel": 3, "stride": 1, "padding": 1, "output_padding": 0},
    ),
    "pool": (run_layer(ml.MaxPooling2D), {"size": 3, "stride": 1, "padding": "same"}),
    "reshape": (run_layer(ml.Reshape), {"shape": (1, 8, 8)}),
    "custom": (ml.Custom, {"layer": type("Own", (), {"forward": 0, "backward": 0})()}),
    "predict": (MODEL.predict, {"inputs": IMAGES, "batch_size": 1}),
    "tiles": (MODEL.predict_tiled, {"input": IMAGES, "tile": 4}),
    "fit": (
        MODEL.fit,
        {"inputs": IMAGES, "targets": IMAGES, "batch_size": 1, "weights": None, "validation": None, "callbacks": []},
    ),
    "gradients": (MODEL.backpropagate, {"inputs": IMAGES, "output_gradients": IMAGES}),
    "streams": (MODEL.streams, {"input_shapes": [(1, 1, 4, 4)]}),
    "compile": (ml.Model(X, X).compile, {"loss": "mse", "optimizer": ml.Sgd(), "metrics": []}),
    "parameter": (ml.Sequential((1,), [ml.Dense(1, name="d")]).set_parameter, {"name": "d.bias", "values": [0]}),
    "metrics": (
        lambda a, b: [f(a, b) for f in (ml.accuracy, ml.psnr)] + [elsa.volume_psnr(a, b)],
        {"a": IMAGES, "b": IMAGES},
    ),
    "one hot": (ml.one_hot, {"labels": [0, 1], "classes": 2}),
}

numbers = st.integers(-2, 9) | st.sampled_from([2**62, -(2**63), 2**70, 0.5, 1e300, float("nan"), float("inf")])
shapes = arrays.array_shapes(min_dims=0, max_dims=6, min_side=0, max_side=3) | st.sampled_from(
    [(8,), (8, 8), IMAGES.shape]
)
values = st.one_of(
    st.none(),
    numbers,
    st.sampled_from(
        ["", "same", "\0", b"x", object(), X, A, MODEL, SCAN, slice(1, 0), range(0, 4, 2), [None], [[1], [1, 2]]]
    ),
    arrays.arrays(st.sampled_from(["f4", "f4", ">f8", "u1", "?", "c8", "U1"]), shapes),
    st.lists(numbers, max_size=5),
    st.lists(st.lists(numbers, max_size=4), max_size=2),
)


@pytest.mark.filterwarnings("ignore:overflow", "ignore:invalid value", "ignore:Casting complex")
@pytest.mark.parametrize("name", CALLS)
@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_any_argument(name, data):
    function, good = CALLS[name]
    changed = good | {data.draw(st.sampled_from(sorted(good))): data.draw(values)}
    with contextlib.suppress(ValueError, TypeError, OSError, FloatingPointError):
        function(**changed)


@pytest.mark.parametrize("name", CALLS)
def test_the_good_arguments_are_taken(name):
    function, good = CALLS[name]
    function(**good)
