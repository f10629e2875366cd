"""Peak memory of a whole probing study of TIMIT's size: 6,300 utterances, 220,500 segments.

The audio and the 13 layers of 768 values are synthetic, and each probe trains for one epoch, since
more epochs take no more memory. It needs 10 GB of disk.

    python benchmarks/probing_memory.py
"""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile
from measuring import measure

from phonoscope.analyses.probing import classifier
from phonoscope.dagster_project.runs import run_study
from phonoscope.speech.encoders.arrow_files import Encoding
from phonoscope.speech.encoders.encoder import Clip, Traits
from phonoscope.speech.encoders.spectral import SpectralEncoder
from phonoscope.speech.lexicon.alphabets import ARPABET
from phonoscope.study.folder import Study

SPEAKERS, UTTERANCES, PHONES, PHONE_SAMPLES = 630, 10, 35, 320


def write_corpus(root: Path) -> None:
    random = np.random.default_rng(0)
    (root / "phonoscope.toml").write_text("models = ['log-mel']\n[probing]\ncorpus = 'corpus'")
    for speaker, number in np.ndindex(SPEAKERS, UTTERANCES):
        stem = (
            root / "corpus" / ("train" if speaker < 462 else "test") / f"s{speaker}" / f"u{number}"
        )
        stem.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(
            stem.with_suffix(".wav"), random.normal(0, 0.1, PHONES * PHONE_SAMPLES), 16_000
        )
        phones = enumerate(random.choice(list(ARPABET), PHONES))
        lines = [f"{i * PHONE_SAMPLES} {(i + 1) * PHONE_SAMPLES} {phone}" for i, phone in phones]
        stem.with_suffix(".phn").write_text("\n".join(lines))


def noise(_encoder: SpectralEncoder, clips: Sequence[Clip]) -> list[Encoding]:
    return [Encoding(np.random.default_rng().random((13, PHONES, 768), np.float32)) for _ in clips]


if __name__ == "__main__" and len(sys.argv) > 1:
    SpectralEncoder.traits = Traits("synthetic", 16_000, 320, 200, 13, 768, normalises=True)
    SpectralEncoder.encode = noise
    classifier.MAX_EPOCHS = 1
    run_study(Study.at(sys.argv[1]))
elif __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_corpus(Path(folder))
        print(f"The peak is {measure(sys.executable, __file__, folder).peak_gb:.1f} GB.")
