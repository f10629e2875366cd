"""Write the study that a release is run on, to make the archive of its stored format."""

import sys
from pathlib import Path

import soxr
from builders import RATE, save_checkpoint, tones, write_audio, write_corpus

SETTINGS = """models = ["model"]
[pairs]
references = ["across_speakers"]
cross_checks = ["abx"]
[probing]
corpus = "corpus"
probes = ["linear"]
[orthography]
rules = ["none"]
architectures = ["lstm"]
losses = ["ctc"]
seeds = [0]
steps = 40
"""

root = write_corpus(Path(sys.argv[1]))
save_checkpoint(root / "model")
for word in ("pat", "pit", "bat"):
    write_audio(root / "recordings" / "anna" / f"{word}.wav", tones(word))
    resampled = soxr.resample(tones(word, 1), RATE, 44_100)
    write_audio(root / "recordings" / "ben" / f"{word}.wav", resampled, 44_100)
(root / "phonoscope.toml").write_text(SETTINGS)
