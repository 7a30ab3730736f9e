import numpy as np
import pytest
import torch
import torch.nn.functional as F
from twins import LAYERS, UNet, assert_close, copy_weights, model_of, noise, state_of, twins

from elsa import ml


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("name", LAYERS)
def test_layer(name, training):
    layer, module, inputs = twins(name)
    model = model_of(layer, [x.shape for x in inputs])
    copy_weights(module, model)
    tensors = [torch.tensor(x, requires_grad=True) for x in inputs]
    expected = module.train(training)(*tensors)
    gradient = noise(*expected.shape, seed=9)
    expected.backward(torch.tensor(gradient))

    got = model.backpropagate(inputs, gradient, training)
    assert_close(got.outputs[0], expected)
    for ours, theirs in zip(got.inputs, tensors, strict=True):
        assert_close(ours, theirs.grad)
    for key, value in zip(model.parameter_names(), state_of(module), strict=True):
        assert (key in got.parameters) == value.requires_grad
        if value.requires_grad:
            assert_close(got.parameters[key], value.grad)


SHARES = torch.tensor(noise(3, 4, 5, seed=1)).softmax(1)
LABELS = SHARES.argmax(1)
LOSSES = {
    "mse": ("mse", F.mse_loss, SHARES),
    "mae": ("mae", F.l1_loss, SHARES),
    "huber": (ml.Huber(0.3), lambda *a, **k: F.huber_loss(*a, delta=0.3, **k), SHARES),
    "binary": (ml.BinaryCrossEntropy(), F.binary_cross_entropy, SHARES),
    "binary logits": (ml.BinaryCrossEntropy(from_logits=True), F.binary_cross_entropy_with_logits, SHARES),
    "categorical logits": (ml.CategoricalCrossEntropy(from_logits=True), F.cross_entropy, SHARES),
    "sparse": ("sparse_categorical_crossentropy", lambda x, y, **k: F.nll_loss(x.log(), y, **k), LABELS),
    "sparse logits": (ml.SparseCategoricalCrossEntropy(from_logits=True), F.cross_entropy, LABELS),
}


@pytest.mark.parametrize("name", LOSSES)
def test_loss(name):
    ours, theirs, targets = LOSSES[name]
    x = torch.tensor(noise(3, 4, 5)).sigmoid().requires_grad_()
    terms = theirs(x, targets, reduction="none")
    weights = torch.tensor(noise(*terms.shape, seed=2)).abs()
    (weights * terms).mean().backward()
    model = ml.Sequential((4, 5), [])
    model.compile(ours, ml.Sgd())
    got = model.gradients(x, targets, weights)
    assert_close(got.loss, (weights * terms).mean())
    assert_close(got.inputs[0], x.grad)


OPTIMIZERS = {
    "sgd": (ml.Sgd, torch.optim.SGD, {"weight_decay": 0.1}),
    "momentum": (ml.Sgd, torch.optim.SGD, {"momentum": 0.9}),
    "nesterov": (ml.Sgd, torch.optim.SGD, {"momentum": 0.9, "nesterov": True}),
    "adam": (ml.Adam, torch.optim.Adam, {"weight_decay": 0.1}),
    "adamw": (ml.AdamW, torch.optim.AdamW, {"weight_decay": 0.1}),
}


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_optimizer_on_the_same_gradients(name):
    ours, theirs, options = OPTIMIZERS[name]
    model = ml.Sequential((6,), [ml.Dense(4, bias=False, name="d")])
    model.compile("mse", ours(0.05, clip_norm=0.8, schedule=ml.Schedule.cosine(8), **options))
    weight = torch.tensor(model.parameter("d.weight"), requires_grad=True)
    optimizer = theirs([weight], 0.05, **options)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 8)
    for step in range(8):
        x, y = noise(5, 6, seed=step), noise(5, 4, seed=step)
        weight.grad = torch.tensor(model.gradients(x, y).parameters["d.weight"])
        torch.nn.utils.clip_grad_norm_([weight], 0.8)
        optimizer.step()
        schedule.step()
        model.train_on_batch(x, y)
        assert_close(model.parameter("d.weight"), weight, 1e-5)


@pytest.mark.parametrize("units", [8, 40])
def test_muon_equals_its_iteration_on_the_singular_values(units):
    model = ml.Sequential((12,), [ml.Dense(units, name="d")])
    model.compile("mse", ml.Muon(0.05, weight_decay=0.2))
    bias = torch.tensor(model.parameter("d.bias"), requires_grad=True)
    adam = torch.optim.Adam([bias], 0.05 * 0.15)
    weight, velocity = model.parameter("d.weight"), 0
    for step in range(4):
        x, y = noise(30, 12, seed=step), noise(30, units, seed=9)
        gradients = model.gradients(x, y).parameters
        velocity = 0.9 * velocity + gradients["d.weight"]
        u, s, v = np.linalg.svd(0.9 * velocity + gradients["d.weight"], full_matrices=False)
        s /= np.linalg.norm(s)
        for _ in range(5):
            s = 3.4445 * s - 4.775 * s**3 + 2.0315 * s**5
        weight = 0.99 * weight - 0.05 * max(units / 12, 1) ** 0.5 * (u * s) @ v
        bias.grad = torch.tensor(gradients["d.bias"])
        adam.step()
        model.train_on_batch(x, y)
        assert_close(model.parameter("d.weight"), weight, 1e-5)
        assert_close(model.parameter("d.bias"), bias, 1e-5)


def test_ten_sgd_steps_of_a_unet_with_batch_normalisation():
    torch.manual_seed(0)
    module = UNet(16, 2).double()
    model = ml.models.unet(width=16, depth=2, batch_norm=True)
    copy_weights(module, model)
    model.compile("mse", ml.Sgd(0.01))
    optimizer = torch.optim.SGD(module.parameters(), 0.01)
    for step in range(10):
        x = noise(3, 1, 12, 16, seed=step)
        y = np.roll(x, 1, -1)
        optimizer.zero_grad()
        loss = F.mse_loss(module(torch.tensor(x).double()), torch.tensor(y).double())
        loss.backward()
        optimizer.step()
        assert_close(model.train_on_batch(x, y), loss)
    for name, value in zip(model.parameter_names(), state_of(module), strict=True):
        assert np.abs(model.parameter(name) - value.detach().numpy()).max() < 1e-4, name
    assert_close(model.predict(x), module.eval()(torch.tensor(x).double()))
