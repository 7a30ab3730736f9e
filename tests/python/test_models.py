import concurrent.futures
import copy
import pickle

import numpy as np
import pytest
import safetensors
import safetensors.numpy
from twins import assert_close, noise

from elsa import ml

X = noise(12, 3)
Y = X @ noise(3, 2, seed=1)


def linear(**options):
    model = ml.Sequential((3,), [ml.Dense(2, name="d")], **options)
    model.compile("mse", ml.Adam(0.1), ["psnr", ml.Metric("accuracy")])
    return model


def test_fit_takes_arrays_functions_and_iterators():
    history = linear().fit(X, Y, epochs=60, batch_size=5, validation=(X, Y))
    assert history["val_loss"][-1] < 1e-3 < history["val_loss"][0]
    assert len(history["psnr"]) == 60
    by_step = linear().fit(lambda step: (X[step::2], Y[step::2]), steps_per_epoch=2)
    assert by_step == linear().fit(((X[i::2], Y[i::2], np.ones(6)) for i in range(2)), steps_per_epoch=2)
    with pytest.raises(StopIteration):
        linear().fit(iter([(X, Y)]), steps_per_epoch=2)
    with pytest.raises(TypeError, match="expected a batch"):
        linear().fit(lambda step: X, steps_per_epoch=1)


def test_callbacks_see_the_model_change_logs_and_stop(tmp_path):
    model = linear()

    def callback(seen, epoch):
        assert seen is model
        epoch.logs["own"] = seen.evaluate(X, Y)["loss"]
        epoch.last = epoch.number == 3

    ready = [ml.CsvLog(tmp_path / "log.csv"), ml.Checkpoint(tmp_path / "c"), ml.EarlyStopping(monitor="own")]
    assert len(model.fit(X, Y, epochs=9, callbacks=[callback, *ready])["own"]) == 3
    assert ",own," in (tmp_path / "log.csv").read_text()
    assert ml.load(tmp_path / "c").steps == 3


def test_exceptions_come_through_and_leave_the_model_usable():
    class Own(Exception):
        pass

    def fail(*arguments):
        raise Own

    model = linear()
    with pytest.raises(Own):
        model.fit(X, Y, callbacks=[fail])
    with pytest.raises(Own):
        model.fit(fail, steps_per_epoch=1)
    with pytest.raises(FloatingPointError):
        model.train_on_batch(X * np.nan, Y)
    assert np.isfinite(model.train_on_batch(X, Y))


class Power:
    def __init__(self, exponent):
        self.exponent = exponent
        self.seen = []

    def config(self):
        return {"exponent": self.exponent}

    def parameters(self, shapes):
        return [ml.Parameter("gain", [shapes[0][1]], "ones")]

    def forward(self, inputs, parameters, training):
        self.seen.append(inputs[0])
        return parameters[0] * inputs[0] ** self.exponent

    def backward(self, inputs, parameters, gradient):
        slope = parameters[0] * self.exponent * inputs[0] ** (self.exponent - 1)
        return [slope * gradient], [(inputs[0] ** self.exponent * gradient).sum(0)]


def test_a_custom_layer_trains_and_loads(tmp_path):
    layer = Power(2)
    model = ml.Sequential((3,), [ml.Custom(layer, name="p")])
    assert_close(model.backpropagate(X, X).inputs[0], 2 * X**2)
    model.compile("mse", ml.Adam(0.1))
    model.fit(X, 3 * X**2, epochs=150)
    assert_close(model.parameter("p.gain"), [3, 3, 3], 1e-2)
    model.save(tmp_path / "m")
    assert_close(ml.load(tmp_path / "m", layers={"Power": Power}).predict(X), model.predict(X))

    layer.forward = lambda *arguments: model.predict(X)
    with pytest.raises(ValueError, match="the model that is running it"):
        model.predict(X)
    layer.forward = lambda *arguments: None
    with pytest.raises(TypeError, match="Power.forward returned"):
        model.predict(X)
    model = None
    assert_close(layer.seen[0], X)


def test_a_model_pickles_with_its_optimizer():
    model = linear(seed=4)
    model.train_on_batch(X, Y)
    for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert twin.fit(X, Y, epochs=2, batch_size=4) == copy.copy(model).fit(X, Y, epochs=2, batch_size=4)


def test_the_safetensors_package_reads_and_rewrites_a_model(tmp_path):
    model = linear()
    model.save(tmp_path / "m")
    with safetensors.safe_open(tmp_path / "m", "numpy") as file:
        metadata = file.metadata()
    tensors = safetensors.numpy.load_file(tmp_path / "m")
    assert metadata["format_version"] == "1"
    assert np.array_equal(tensors["d.weight"], model.parameter("d.weight"))
    safetensors.numpy.save_file(tensors, tmp_path / "again", metadata)
    assert np.array_equal(ml.load(tmp_path / "again").predict(X), model.predict(X))


def test_threads_may_share_a_model():
    model = ml.models.unet(width=4, depth=1)
    images = [noise(1, 1, 8, 2 * size) for size in range(1, 30)]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        for got, image in zip(list(pool.map(model.predict, images)), images, strict=True):
            assert_close(got, model.predict(image))


def test_objects_describe_themselves():
    assert repr(ml.Input((1, None, 4))) == "Tensor(any, 1, any, 4)"
    assert ml.Input((1, ml.any, 4)).shape == (None, 1, None, 4)
    assert repr(ml.Dropout(0.5, name="d")) == "Dropout 'd' {\"rate\":0.5}"
    assert repr(linear(device="cpu")) == "Model(1 layers, 8 parameters, on cpu)"
    assert repr(ml.Huber(2)).startswith('Huber {"delta":2.0')
    assert "forward" in linear().streams([(2, 3)], training=True)
