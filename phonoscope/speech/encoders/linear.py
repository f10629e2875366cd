"""Float32 matrix products, by whichever of torch's two libraries is quicker on this processor.

torch sends them to MKL, which does not use AVX-512 on AMD's processors. There they go to oneDNN
instead, through the operators that torch's own compiler uses. On Intel's, or with AVX2, MKL wins.
"""

from functools import cache
from itertools import count

import torch
from torch import Tensor, nn

_TYPICAL_ROWS = 1000


@cache
def prefers_onednn() -> bool:
    is_wide = torch.backends.cpu.get_cpu_capability() == "AVX512"
    is_intel = "Intel" in torch.cpu.get_capabilities().get("cpu_name", "")
    return is_wide and not is_intel and has_onednn_operators()


def has_onednn_operators() -> bool:
    """They are private, so a release of torch may drop them or change what they take."""
    rows, operators = torch.ones(2, 2, device="cpu"), torch.ops.mkldnn
    try:
        weight = operators._reorder_linear_weight(rows, _TYPICAL_ROWS)
        operators._linear_pointwise(rows, weight, None, "gelu", [], "none")
    except AttributeError, RuntimeError, TypeError:
        return False
    return True


def gelu_in_place(values: Tensor) -> Tensor:
    torch.ops.aten.gelu_(values)
    return values


class FastLinear(nn.Module):
    """A linear layer and, if asked, the exact GELU after it."""

    def __init__(self, weight: Tensor, bias: Tensor | None, gelu: bool = False) -> None:
        super().__init__()
        self._gelu = gelu
        self._bias = None if bias is None else bias.detach().clone()
        self._weight = weight.detach().contiguous()
        self._uses = count()

    def forward(self, rows: Tensor) -> Tensor:
        if not prefers_onednn() or not rows.is_cpu or torch.is_autocast_enabled("cpu"):
            plain = nn.functional.linear(rows, self._weight, self._bias)
            return gelu_in_place(plain) if self._gelu else plain
        if next(self._uses) == 1:  # laying the weights out pays only if they are used again
            self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight, _TYPICAL_ROWS)
        after: tuple[str, list[float], str] = (
            ("gelu", [], "none") if self._gelu else ("none", [], "")
        )
        result: Tensor = torch.ops.mkldnn._linear_pointwise(
            rows.contiguous(), self._weight, self._bias, *after
        )
        return result

    def add_to(self, result: Tensor, rows: Tensor) -> None:
        """For a layer with neither bias nor GELU."""
        if not len(rows):
            return
        if prefers_onednn() or result.dtype != self._weight.dtype:
            result += self(rows)
        else:
            result.addmm_(rows, self._weight.T)


def speed_up_linears(module: nn.Module) -> None:
    for parent in list(module.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear):
                setattr(parent, name, FastLinear(child.weight, child.bias))
