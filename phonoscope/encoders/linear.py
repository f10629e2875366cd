"""Float32 matrix products through oneDNN.

torch sends them to MKL, which leaves half of an AMD processor's vector width unused and lays the
weights out anew on every call. These are the operators that torch's own compiler uses instead.
"""

from functools import cache
from itertools import count

import torch
from torch import Tensor, nn

_TYPICAL_ROWS = 1000


@cache
def has_onednn() -> bool:
    on_x86 = torch.backends.cpu.get_cpu_capability() in {"AVX2", "AVX512"}
    return on_x86 and torch.backends.mkldnn.is_available()


def product(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`rows @ weight.T + bias`, for weights that change between calls. It has no gradient."""
    if not has_onednn():
        return nn.functional.linear(rows, weight, bias)
    result: Tensor = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
    return result


class FastLinear(nn.Module):
    """A linear layer and, if asked, the exact GELU after it."""

    def __init__(self, weight: Tensor, bias: Tensor | None, gelu: bool = False) -> None:
        super().__init__()
        self._gelu = gelu
        self._bias = None if bias is None else bias.detach().clone()
        self._weight = weight.detach().contiguous()
        self._uses = count()

    def forward(self, rows: Tensor) -> Tensor:
        if not has_onednn() or not rows.is_cpu or torch.is_autocast_enabled("cpu"):
            plain = nn.functional.linear(rows, self._weight, self._bias)
            return nn.functional.gelu(plain) if self._gelu else plain
        if next(self._uses) == 1:  # laying the weights out pays only if they are used again
            self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight, _TYPICAL_ROWS)
        after: tuple[str, list[float], str] = (
            ("gelu", [], "none") if self._gelu else ("none", [], "")
        )
        result: Tensor = torch.ops.mkldnn._linear_pointwise(rows, self._weight, self._bias, *after)
        return result


def speed_up_linears(module: nn.Module) -> None:
    for parent in list(module.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear):
                setattr(parent, name, FastLinear(child.weight, child.bias))
