"""Float32 matrix products, by whichever of torch's two libraries is quicker on this processor.

torch sends them to MKL, which does not use AVX-512 on AMD's processors. With AVX-512 they go to
oneDNN instead, through the operators that torch's own compiler uses. With only AVX2, MKL wins,
and is slow enough beside memory that Strassen's additions pay.
"""

from functools import cache
from itertools import count

import torch
from torch import Tensor, nn

_TYPICAL_ROWS = 1000
_STRASSEN_ROWS, _STRASSEN_WEIGHTS = 600, 2_000_000  # at least


@cache
def prefers_onednn() -> bool:
    is_wide = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return is_wide and torch.backends.mkldnn.is_available()


def product(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`rows @ weight.T + bias`, for weights that change between calls. It has no gradient."""
    if not prefers_onednn():
        return nn.functional.linear(rows, weight, bias)
    result: Tensor = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
    return result


def _suits_strassen(rows: Tensor, weight: Tensor) -> bool:
    return (
        weight.numel() >= _STRASSEN_WEIGHTS
        and rows.numel() >= _STRASSEN_ROWS * weight.shape[1]
        and not any(size % 2 for size in weight.shape)
        and rows.is_cpu
        and torch.backends.cpu.get_cpu_capability() == "AVX2"
        and not torch.is_autocast_enabled("cpu")
    )


def strassen(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`rows @ weight.T + bias` in seven products of quarters instead of eight, in Winograd's form.

    The weight's sizes must be even. It rounds about three times as much as the plain product.
    """
    flat = rows.flatten(0, -2)
    result, even = flat.new_empty(len(flat), len(weight)), len(flat) // 2 * 2
    bias = weight.new_zeros(len(weight)) if bias is None else bias
    torch.addmm(bias, flat[even:], weight.T, out=result[even:])
    (a11, a12, a21, a22), (b11, b12, b21, b22), (c11, c12, c21, c22) = (
        [quarter for half in matrix.chunk(2) for quarter in half.chunk(2, dim=1)]
        for matrix in (flat[:even], weight.T, result[:even])
    )
    left, right = bias.chunk(2)
    a, b = a21 + a22, b12 - b11  # reused for each further sum
    torch.addmm(right - left, a, b, out=c22)
    torch.addmm(left, a11, b11, out=c21)
    torch.addmm(c21, a12, b21, out=c11)
    c21.addmm_(a.sub_(a11), torch.sub(b22, b, out=b))
    torch.add(c21, c22, out=c12).addmm_(torch.sub(a12, a, out=a), b22)
    c22 += c21.addmm_(torch.sub(a11, a21, out=a), b22 - b12)
    c21.addmm_(a22, torch.sub(b21, b, out=b))
    return result.view(*rows.shape[:-1], -1)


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
            linear = strassen if _suits_strassen(rows, self._weight) else nn.functional.linear
            plain = linear(rows, self._weight, self._bias)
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
