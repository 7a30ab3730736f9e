"""Linear operators and models as PyTorch modules."""

import math
from typing import Any, Protocol

import torch

from . import ml


class Operator(Protocol):
    """What `as_module` needs: an `elsa.LinearOperator`, or an object of your own like it."""

    @property
    def domain_shape(self) -> tuple[int, ...]: ...
    @property
    def range_shape(self) -> tuple[int, ...]: ...
    @property
    def T(self) -> "Operator": ...
    def __call__(self, x: Any, /) -> Any: ...


def _ready(x: torch.Tensor) -> torch.Tensor:
    """The tensor as elsa can read it, once PyTorch has written it."""
    x = x.detach().contiguous()
    if x.is_cuda:
        torch.cuda.current_stream(x.device).synchronize()
    return x


def _in_place(operator: Operator, x: torch.Tensor) -> torch.Tensor | None:
    """An operator on the tensor's own GPU reads and writes PyTorch's memory, through DLPack."""
    apply = getattr(operator, "_apply_in_place", None)
    if apply is None or x.numel() == 0 or x.device.type not in ("cpu", "cuda"):
        return None
    samples = x.detach().reshape(-1, math.prod(operator.domain_shape))
    result = samples.new_empty(len(samples), math.prod(operator.range_shape))
    return result if apply(_ready(samples), result) else None


class _Apply(torch.autograd.Function):
    """Its derivative is itself with the transpose, so it can be differentiated any number of times."""

    @staticmethod
    def forward(context: Any, x: torch.Tensor, operator: Operator) -> torch.Tensor:
        context.operator = operator
        leading = x.shape[: x.dim() - len(operator.domain_shape)]
        if (direct := _in_place(operator, x)) is not None:
            return direct.reshape(*leading, *operator.range_shape)
        samples = x.detach().cpu().reshape(-1, *operator.domain_shape).numpy()
        result = torch.empty(len(samples), *operator.range_shape, dtype=torch.float32)
        for index, sample in enumerate(samples):
            result[index] = torch.as_tensor(operator(sample))
        return result.reshape(*leading, *operator.range_shape).to(x.device)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        return _Apply.apply(gradient.float(), context.operator.T), None


class OperatorModule(torch.nn.Module):
    """Maps (batch, channel, *domain) to (batch, channel, *range), in float32, also under autocast."""

    def __init__(self, operator: Operator) -> None:
        super().__init__()
        if not all(hasattr(operator, name) for name in ("domain_shape", "range_shape", "T", "__call__")):
            raise TypeError(f"expected a linear operator, got {type(operator).__name__}")
        self.operator = operator

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        domain = tuple(self.operator.domain_shape)
        if tuple(x.shape[-len(domain) :]) != domain or x.is_complex():
            raise ValueError(f"expected a real tensor whose shape ends in {domain}, got {tuple(x.shape)} of {x.dtype}")
        result = _Apply.apply(x.float(), self.operator)
        return result.double() if x.dtype == torch.float64 else result

    def extra_repr(self) -> str:
        return repr(self.operator)


class _Predict(torch.autograd.Function):
    """A model on the tensor's own GPU reads and writes PyTorch's memory. Any other gets copies."""

    @staticmethod
    def forward(context: Any, x: torch.Tensor, model: Any) -> torch.Tensor:
        context.model = model
        context.save_for_backward(x)
        result = x.new_empty(model.output_shapes([x.shape])[0])
        if not model._predict_in_place(_ready(x), result):
            result.copy_(torch.from_numpy(model.predict(x)))
        return result

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        x, gradient = _ready(context.saved_tensors[0]), _ready(gradient.float())
        result = torch.empty_like(x)
        if not context.model._backpropagate_in_place(x, gradient, result):
            result.copy_(torch.from_numpy(context.model.backpropagate(x, gradient, training=False).inputs[0]))
        return result, None


class ModelModule(torch.nn.Module):
    """A model as it predicts, in float32. Gradients reach its input, and its weights stay as they are."""

    def __init__(self, model: ml.Model) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if x.is_complex() or len(self.model.output_shapes([x.shape])) != 1:
            raise ValueError("expected a real tensor, and a model with one output")
        result = _Predict.apply(x.float(), self.model)
        return result.double() if x.dtype == torch.float64 else result

    def extra_repr(self) -> str:
        return repr(self.model)


def as_module(operator: Operator | ml.Model) -> OperatorModule | ModelModule:
    """An operator or a model as a layer without weights. Its result lies on the input's device."""
    return ModelModule(operator) if isinstance(operator, ml.Model) else OperatorModule(operator)
