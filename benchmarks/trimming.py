"""position_r of words in room noise, trimmed, against that of the same words tightly cut.

python benchmarks/trimming.py RHYME_TEST [SEED]
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import soundfile
from pages import COLOURS, RATE, Samples, room_noise

from phonoscope.assets.pipeline import pipeline_of
from phonoscope.engine.receipt import table_path
from phonoscope.study.folder import Study

LAYERS, TARGET = 7, 0.07


def in_a_room(word: Samples, random: np.random.Generator, colour: str) -> Samples:
    """With 0.15 to 1.2 s on each side, and noise over all of it at 35 to 50 dB SNR."""
    padded = np.pad(word, np.round(random.uniform(0.15, 1.2, 2) * RATE).astype(int))
    level = word.std() * 10 ** (-random.uniform(35, 50) / 20)
    return padded + level * room_noise(len(padded), random, colour)


def position_r(source: Path, colour: str | None, seed: int) -> pl.DataFrame:
    random = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as folder:
        study = Study(Path(folder))
        shutil.copyfile(source / "lexicon.csv", study.root / "lexicon.csv")
        for path in sorted(source.glob("recordings/*/*")):
            target, word = study.root / path.relative_to(source), soundfile.read(path)[0]
            target.parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(target, in_a_room(word, random, colour) if colour else word, RATE)
        pipeline_of(study).build().ensure("layer_correlations")
        takes = pl.read_parquet(table_path(study, "recordings"))
        print(f"{colour or 'tight'}: {dict(takes['trim'].value_counts().rows())}", file=sys.stderr)
        rows = pl.read_parquet(table_path(study, "layer_correlations"))
    return rows.filter(pl.col("layer") < LAYERS, measure="cosine")["speaker", "layer", "position_r"]


def main(source: Path, seed: int) -> float:
    """Print each talker's differences by layer, and return the largest."""
    tight, largest = position_r(source, None, seed), 0.0
    print(f"| noise | talker | {' | '.join(map(str, range(LAYERS)))} |")
    for number, colour in enumerate(COLOURS):
        noisy = position_r(source, colour, seed * len(COLOURS) + number)
        changes = noisy.with_columns(pl.col("position_r") - tight["position_r"])
        for (speaker,), rows in changes.group_by("speaker", maintain_order=True):
            cells = " | ".join(f"{change:+.3f}" for change in rows["position_r"])
            print(f"| {colour} | {speaker} | {cells} |", flush=True)
        largest = max(largest, float(np.abs(changes["position_r"].to_numpy()).max()))
    return largest


if __name__ == "__main__":
    worst = main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 1)
    print(f"The largest difference is {worst:.3f}, and the target {TARGET}.")
    sys.exit(worst > TARGET)
