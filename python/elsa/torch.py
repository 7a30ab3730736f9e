"""Linear operators as PyTorch modules."""

from typing import Any, Protocol

import torch


class Operator(Protocol):
    """What `as_module` needs: an `elsa.LinearOperator`, or an object of your own like it."""

    @property
    def domain_shape(self) -> tuple[int, ...]: ...
    @property
    def range_shape(self) -> tuple[int, ...]: ...
    @property
    def T(self) -> "Operator": ...
    def __call__(self, x: Any, /) -> Any: ...


class _Apply(torch.autograd.Function):
    """Its derivative is itself with the transpose, so it can be differentiated any number of times."""

    @staticmethod
    def forward(context: Any, x: torch.Tensor, operator: Operator) -> torch.Tensor:
        context.operator = operator
        leading = x.shape[: x.dim() - len(operator.domain_shape)]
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


def as_module(operator: Operator) -> OperatorModule:
    """The operator as a layer without weights. Its result lies on the input's device."""
    return OperatorModule(operator)
