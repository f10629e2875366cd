"""One recording's audio and layers, for notebooks and single-pair figures."""

import os
from dataclasses import dataclass
from typing import Any

import polars as pl

from ..arrays import Floats
from ..audio.spans import Span, SpanReader
from ..encoders.catalogue import load_encoder
from ..encoders.encoder import Traits
from ..errors import DamagedFileError, UsageError, nearest
from ..recordings.file_names import NO_CARRIER
from ..storage.activation_store import activation_path, read_encoding
from ..study.folder import Study
from ..study.text import label
from ..warehouse.reading import connect, published_settings
from .comparison import Method
from .stimuli import ClipMaker, Stimulus


@dataclass(frozen=True)
class Recording:
    """A take as the published warehouse knows it, for one model and carrier."""

    study: Study
    model: dict[str, Any]
    take: dict[str, Any]
    stimulus: Stimulus
    method: Method

    def layers(self) -> Floats:
        path = activation_path(self.study, self.stimulus.key(self.model))
        try:
            return read_encoding(path).layers
        except DamagedFileError:  # not a selected take, or the store was deleted
            clip = ClipMaker.of(self.study.root, Traits.of(self.model))(self.stimulus)
            encoder = load_encoder(
                self.study, *(self.model[c] for c in ("model", "revision", "precision"))
            )
            return encoder.encode([clip])[0].layers

    def samples(self) -> Floats:
        return SpanReader(self.study.root).read(self.stimulus.word, self.model["model_rate_hz"])


def activations(
    study: str | os.PathLike[str],
    speaker: str,
    word: str,
    take: int | None = None,
    *,
    model: str | None = None,
    carrier: str = NO_CARRIER,
) -> Floats:
    """One recording's layers, as a float32 array of shape (layer, frame, width).

    By default this is the selected take in the study's first model, memory-mapped and read-only.
    Any other take is run through the model on the spot.
    """
    return find_recording(Study.at(study), speaker, word, take, model, carrier).layers()


def find_recording(
    study: Study, speaker: str | None, word: str, take: int | None, model: str | None, carrier: str
) -> Recording:
    """None stands for the first speaker, the selected take and the first model."""
    with connect(study.root) as warehouse:
        models, carriers = (warehouse.table(name).pl() for name in ("models", "carriers"))
        takes = warehouse.table("selected_takes" if take is None else "recordings").pl()
        settings = published_settings(warehouse)["pairs"]
    takes = _having(_having(takes, "speaker", speaker), "word", word)
    chosen = _having(takes, "take", take).row(0, named=True)
    context = None
    if carrier != NO_CARRIER:
        own = carriers.filter(speaker=chosen["speaker"])
        context = Span.of(_having(own, "carrier", carrier).row(0, named=True))
    model_row = _having(models, "model", model).row(0, named=True)
    stimulus = Stimulus(Span.of(chosen), context, settings["keep_carrier_ratio"])
    method = Method(settings["alignment_layer"], settings["step_pattern"])
    return Recording(study, model_row, chosen, stimulus, method)


def _having(rows: pl.DataFrame, column: str, value: object) -> pl.DataFrame:
    if value is None:
        return rows
    texts = rows[column].cast(pl.String)
    found = rows.filter(texts.is_in([str(value), label(str(value))]))
    if found.is_empty():
        raise UsageError(
            f"There is no {column} '{value}' here. {nearest(str(value), texts.unique())}"
        )
    return found
