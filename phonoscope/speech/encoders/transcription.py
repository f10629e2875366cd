"""What a model with a CTC head hears."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers


@dataclass(frozen=True)
class Transcriber:
    head: torch.nn.Module
    tokenizer: Any

    @classmethod
    def of(cls, model: Any, folder: Path) -> "Transcriber | None":
        # Behind an adapter, the head reads other frames than the layers that are stored.
        adapted = getattr(model.config, "add_adapter", False)
        if not hasattr(model, "lm_head") or adapted or not (folder / "vocab.json").exists():
            return None
        return cls(model.lm_head, transformers.Wav2Vec2CTCTokenizer.from_pretrained(folder))

    def __call__(self, final_states: torch.Tensor, sizes: list[int]) -> list[str]:
        """For clips of these numbers of frames, joined."""
        best = self.head(final_states).argmax(-1).cpu()
        return [str(self.tokenizer.decode(each.tolist())) for each in best.split(sizes)]
