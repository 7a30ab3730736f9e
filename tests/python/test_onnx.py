import collections
import re
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from onnx import helper, numpy_helper
from torch import nn
from twins import LAYERS, Function, UNet, assert_close, copy_weights, model_of, noise, twins

import elsa
from elsa import ml

MANUAL = Path(__file__).parents[2] / "docs" / "onnx.md"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def run_in_onnxruntime(path, inputs):
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    return session.run(None, {port.name: x for port, x in zip(session.get_inputs(), inputs, strict=True)})


def export(module, inputs, path, dynamo=False, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module.eval(), tuple(map(torch.tensor, inputs)), path, dynamo=dynamo, verbose=False, **options
        )


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_runs_in_onnxruntime_and_comes_back(name, path):
    layer, module, inputs = twins(name)
    model = model_of(layer, [x.shape for x in inputs], open_sizes=name not in ("flatten", "reshape"))
    copy_weights(module, model)
    model.to_onnx(path)
    assert_close(run_in_onnxruntime(path, inputs)[0], model.predict(inputs))
    assert_close(ml.from_onnx(path).predict(inputs), model.predict(inputs))


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_comes_from_pytorch(name, path):
    _, module, inputs = twins(name)
    export(module, inputs, path, opset_version=17)
    assert_close(ml.from_onnx(path).predict(inputs), module(*map(torch.tensor, inputs)))


def test_sharing_names_and_notes_survive(path):
    x = ml.Input((2, None), "x")
    shared = ml.Conv1D(2, 3, activation="swish", name="shared")
    y = shared(shared(x))
    model = ml.Model(x, [y, y, x])
    model.notes = {"scale": 0.5}
    model.to_onnx(path)
    back = ml.from_onnx(path)
    assert (back.parameter_names(), back.notes) == (["shared.weight", "shared.bias"], {"scale": 0.5})
    values = noise(2, 2, 9)
    assert_close(np.array(run_in_onnxruntime(path, [values])), model.predict_all(values))


@pytest.mark.parametrize("dynamo", [False, True])
def test_a_network_from_pytorch_runs_at_any_size_and_fine_tunes_in_the_denoiser(dynamo, path):
    torch.manual_seed(0)
    body = nn.Sequential(
        UNet(4, 1), nn.Conv2d(1, 4, 3, padding=1, padding_mode="reflect"), nn.GroupNorm(2, 4), nn.GELU()
    )
    module = nn.Sequential(body, Function(lambda x: 2 * x - 1), nn.AvgPool2d(3, 1, 1), nn.Conv2d(4, 1, 1))
    export(module, [noise(1, 1, 16, 16)], path, dynamo)
    model = ml.from_onnx(path)
    x = noise(3, 1, 10, 24)
    assert_close(model.predict(x), module(torch.tensor(x)))

    scan, _ = elsa.simulate("shepp-logan", size=40, slices=2)
    before, after = (elsa.denoise(scan, model=path, steps=steps, return_report=True)[1] for steps in (None, 100))
    assert after["candidates"]["network"] > before["candidates"]["network"] + 1


def test_what_is_lacking_is_named(path):
    export(Function(lambda x: x.sin().cumsum(1)), [noise(1, 2)], path)
    with pytest.raises(OSError, match="elsa lacks the operators CumSum, Sin"):
        ml.from_onnx(path)
    export(nn.MaxPool1d(2, dilation=2), [noise(1, 2, 9)], path)
    with pytest.raises(OSError, match="MaxPool .*dilated pooling"):
        ml.from_onnx(path)
    with pytest.raises(ValueError, match="fix the size in Input"):
        ml.Sequential((1, None), [ml.Conv1D(1, 3, stride=2, dilation=2)]).to_onnx(path)

    class Own:
        forward = backward = None

    with pytest.raises(ValueError, match="Own 'own_1' has no ONNX form"):
        ml.Sequential((1,), [ml.Custom(Own())]).to_onnx(path)


def test_weights_may_lie_beside_the_file_but_not_elsewhere(path):
    model = ml.Sequential((3,), [ml.Dense(2)])
    model.to_onnx(path)
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="weights", size_threshold=0)
    assert_close(ml.from_onnx(path).predict(noise(1, 3)), model.predict(noise(1, 3)))
    path.write_bytes(path.read_bytes().replace(b"weights", b"../eggs"))
    with pytest.raises(OSError, match="outside its own folder"):
        ml.from_onnx(path)


def test_a_mutated_file_is_refused_or_loads(path):
    module = nn.Sequential(
        nn.ReflectionPad2d(1), nn.Conv2d(1, 2, 2), nn.GroupNorm(1, 2), nn.GELU(), nn.Upsample(None, 2)
    )
    export(
        nn.Sequential(module, nn.MaxPool2d(4), nn.Flatten(), nn.Linear(8, 2)),
        [noise(1, 1, 3, 3)],
        path,
        opset_version=17,
    )
    ml.from_onnx(path)
    good = np.frombuffer(path.read_bytes(), np.uint8)
    random = np.random.default_rng(0)
    refused = 0
    for _ in range(1500):
        changed = good.copy()
        changed[random.integers(len(good))] = random.choice([0, 1, 2, 3, 127, 128, 255])
        path.write_bytes(changed[: None if random.random() < 0.95 else random.integers(len(good))].tobytes())
        try:
            ml.from_onnx(path, device="reference")
        except OSError:
            refused += 1
    assert 300 < refused < 1400


POINTWISE = {
    "Add",
    "Sub",
    "Mul",
    "Sum",
    "Neg",
    "LeakyRelu",
    "Clip",
    "Elu",
    "Sigmoid",
    "Tanh",
    "Softplus",
    "Gelu",
    "Swish",
}


def with_constants(case):
    """The case, with its weights and options as constants, and with a batch axis if a pointwise one lacks it."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    inputs, outputs = (
        [numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else x for x in values]
        for values in case.data_sets[0]
    )
    merges = model.graph.node[0].op_type in ("Add", "Sub", "Mul", "Sum", "Concat")
    kept = len(inputs) if merges and len({np.ndim(x) for x in inputs}) == 1 else 1
    for port, value in list(zip(model.graph.input, inputs, strict=True))[kept:]:
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), port.name))
    inputs = inputs[:kept]
    if model.graph.node[0].op_type in POINTWISE and inputs[0].ndim == 1:
        inputs, outputs = ([x[None] for x in values] for values in (inputs, outputs))
    for port, x in zip(model.graph.input, inputs, strict=False):
        port.CopyFrom(helper.make_tensor_value_info(port.name, onnx.TensorProto.FLOAT, x.shape))
    return model, inputs, outputs


def test_the_single_operator_cases_of_onnx(path):
    from onnx.backend.test.case.node import collect_testcases

    operators = set(re.findall(r"`([A-Z]\w+)`", MANUAL.read_text().split("## Operators")[1].split("\n## ")[0]))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = [
            c
            for c in collect_testcases(None)
            if len(c.model.graph.node) == 1 and c.model.graph.node[0].op_type in operators
        ]
    passed, refused = collections.Counter(), collections.defaultdict(list)
    for case in cases:
        is_float = case.model.graph.input[0].type.tensor_type.elem_type == onnx.TensorProto.FLOAT
        if not is_float and case.model.graph.node[0].op_type != "Pad":
            refused["not float32"].append(case.name)
            continue
        model, inputs, outputs = with_constants(case)
        onnx.save(model, path)
        try:
            imported = ml.from_onnx(path)
            results = imported.predict_all(inputs)
        except (OSError, ValueError) as error:
            refused[re.sub(r"\(.*?\)|'.*?'", "_", str(error).split("imported: ")[-1])].append(case.name)
            continue
        for got, expected in zip(results, outputs, strict=True):
            np.testing.assert_allclose(got, expected, rtol=case.rtol, atol=1e-6, err_msg=case.name)
        passed[model.graph.node[0].op_type] += 1

    print(f"onnx {onnx.__version__}: {passed.total()} of {len(cases)} cases pass")
    for reason, names in sorted(refused.items()):
        print(len(names), reason, names[:3])
    assert len(operators) > 35
    # No case of these is of the form that networks use. The other tests here have those.
    assert operators - set(passed) <= {"Div", "PRelu", "ReduceMean"}
    assert passed.total() >= 115


def test_constants_fold_into_fixed_scales_and_shifts(path):
    constants = {"a": noise(3, 1), "b": noise(1, 3, 1, seed=1) + 4, "w": noise(12, 2), "c": noise(2)}
    steps = [("Sub", "a"), ("Div", "b"), ("Flatten",), ("MatMul", "w"), ("Add", "c"), ("Neg",), ("Mul", "c")]
    nodes = [helper.make_node(kind, [f"x{i}", *rest], [f"x{i + 1}"]) for i, (kind, *rest) in enumerate(steps)]
    ports = [helper.make_tensor_value_info(*port) for port in (("x0", 1, ["n", 3, 4]), ("x7", 1, ["n", 2]))]
    graph = helper.make_graph(
        nodes, "g", ports[:1], ports[1:], [numpy_helper.from_array(v, k) for k, v in constants.items()]
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path)
    x = noise(5, 3, 4)
    assert_close(ml.from_onnx(path).predict(x), run_in_onnxruntime(path, [x])[0])
    assert "26 of them trainable" in ml.from_onnx(path).summary()
