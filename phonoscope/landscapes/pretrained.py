"""A transformers CTC model as the subject of a landscape."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..audio.spans import Span
from ..encoders.checkpoints import Checkpoint

if TYPE_CHECKING:
    from .ctc import CtcModel
    from .geometry import Objective


@dataclass(frozen=True)
class PretrainedSubject:
    key: str
    checkpoint: Checkpoint
    part: str
    root: Path
    utterances: Sequence[tuple[Span, str]] = field(compare=False)

    def objective(self, device: str) -> Objective:
        from .geometry import Objective

        model, batches = self._load(device)
        moved = model.weights_of(self.part)
        if not any(".feature_extractor." in name for name in moved):
            model.remember_features()
        return Objective(model, moved, batches, sum(each["labels"].numel() for each in batches))

    def own_loss(self, device: str) -> float:
        model, batches = self._load(device)
        total = sum(float(model.network(**batch).loss) for batch in batches)
        return total / int(sum(batch["labels"].numel() for batch in batches))

    def describe(self, device: str) -> dict[str, Any]:
        model, batches = self._load(device)
        model.weights_of(self.part)  # a wrong part is named before anything long begins
        return {
            "parameters": sum(each.numel() for each in model.parameters()),
            "device": device,
            "hypotheses": [model.transcribe(batch) for batch in batches],
        }

    def _load(self, device: str) -> tuple[CtcModel, list[Any]]:
        from .ctc import CtcModel

        model = CtcModel(self.checkpoint).to(device)
        return model, [model.batch_of(self.root, *each) for each in self.utterances]
