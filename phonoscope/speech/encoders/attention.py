"""Attention over the joined frames of many clips that stays within each clip."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

WITHIN_CLIPS = "within_clips"


@dataclass(frozen=True)
class Layout:
    """Where each clip's frames are among the joined rows."""

    rows: Tensor  # (clip, place); past a clip's end, any row
    is_real: Tensor  # (clip, place)
    real_places: Tensor  # the same, as indices into all places

    @classmethod
    def of(cls, owners: Tensor, device: torch.device) -> "Layout":
        """`owners` numbers each row's clip; a clip's rows need not be adjacent."""
        lengths = owners.bincount()
        is_real = torch.arange(int(lengths.max())) < lengths[:, None]
        rows = torch.zeros(is_real.shape, dtype=torch.long)
        rows[is_real] = owners.argsort(stable=True)
        real_places = is_real.flatten().nonzero()[:, 0]
        return cls(rows.to(device), is_real.to(device), real_places.to(device))

    def by_clip(self, rows: Tensor, heads: int) -> Tensor:
        """From (row, feature) to (clip, head, place, feature)."""
        spread = rows.index_select(0, self.rows.flatten())
        return spread.view(*self.rows.shape, heads, -1).transpose(1, 2)


def _attend(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    scaling: float,
    queries: Layout,
    keys: Layout,
    context: tuple[Tensor, Tensor] | None = None,
    **_: object,
) -> tuple[Tensor, None]:
    """`context` is the keys and values of further rows, which are attended to but ask nothing."""
    heads = query.shape[1]
    query, key, value = (each[0].transpose(0, 1).flatten(1) for each in (query, key, value))
    if context:
        key, value = torch.cat([key, context[0]]), torch.cat([value, context[1]])
    attended = nn.functional.scaled_dot_product_attention(
        queries.by_clip(query, heads),
        keys.by_clip(key, heads),
        keys.by_clip(value, heads),
        keys.is_real[:, None, None],
        scale=scaling,
    )
    return attended.transpose(1, 2).flatten(0, 1).index_select(0, queries.real_places)[None], None


AttentionInterface.register(WITHIN_CLIPS, _attend)
