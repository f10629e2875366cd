"""Probing beside transformers and scikit-learn, on a corpus with train/ and test/.

python benchmarks/probing.py CORPUS
"""

import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import soundfile
import torch
from sklearn.neural_network import MLPClassifier
from transformers import AutoFeatureExtractor, AutoModel

from phonoscope.analyses.probing import classifier
from phonoscope.assets.pipeline import pipeline_of
from phonoscope.engine.receipt import table_path
from phonoscope.engine.workers import threads
from phonoscope.study.folder import Study
from phonoscope.study.settings import DEFAULT_MODEL

LAYERS = 13


def timed(work: Callable[[], object]) -> tuple[float, object]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


@torch.inference_mode()
def one_at_a_time(root: Path, segments: pl.DataFrame) -> np.ndarray:
    """(layer, segment, width), the plain way."""
    preprocessor = AutoFeatureExtractor.from_pretrained(DEFAULT_MODEL)
    model = AutoModel.from_pretrained(DEFAULT_MODEL).eval()
    vectors = []
    for (path,), rows in segments.group_by("path", maintain_order=True):
        samples, rate = soundfile.read(root / path, dtype="float32")
        inputs = preprocessor(samples / samples.std(), sampling_rate=rate, return_tensors="pt")
        frames = torch.cat(model(**inputs, output_hidden_states=True).hidden_states).numpy()
        centres = 0.0125 + 0.02 * np.arange(frames.shape[1])
        for start, end in rows["start_s", "end_s"].rows():
            inside = np.flatnonzero((start <= centres) & (centres < end))
            nearest = [np.abs(centres - (start + end) / 2).argmin()]
            vectors.append(frames[:, inside if len(inside) else nearest].mean(axis=1))
    return np.stack(vectors, axis=1)


def compare(corpus: Path, root: Path) -> None:
    (root / "phonoscope.toml").write_text(f"[probing]\ncorpus = '{corpus.resolve()}'")
    build = pipeline_of(Study(root)).build()
    ours_s, _ = timed(lambda: build.ensure("phone_embeddings"))
    build.ensure("phone_segments")
    segments = pl.read_parquet(table_path(build.study, "phone_segments"))
    plain_s, vectors = timed(partial(one_at_a_time, root, segments))
    print(
        f"extraction: {ours_s:.0f} s against {plain_s:.0f} s, {plain_s / ours_s:.2f}×", flush=True
    )

    labels = np.unique(segments["phone"].to_numpy(), return_inverse=True)[1]
    seen = (segments["split"] == "train").to_numpy()

    def ours(layer: int) -> float:
        torch.set_flush_denormal(True)
        probe = classifier.fit(vectors[layer, seen], labels[seen], (200,), seed=0)
        return np.mean(probe.predict(vectors[layer, ~seen]) == labels[~seen])

    def theirs(layer: int) -> float:
        with warnings.catch_warnings(action="ignore"):
            probe = MLPClassifier((200,), random_state=0).fit(vectors[layer, seen], labels[seen])
        return probe.score(vectors[layer, ~seen], labels[~seen])

    tasks = [(layer, partial(ours, layer)) for layer in range(LAYERS)]
    ours_s, our_scores = timed(lambda: [s for _, s in sorted(build.workers.spread(tasks, threads))])
    theirs_s, their_scores = timed(lambda: [theirs(layer) for layer in range(LAYERS)])
    print(f"13 MLPs: {ours_s:.0f} s against {theirs_s:.0f} s, {theirs_s / ours_s:.2f}×")
    print("Phonoscope  ", *(f"{score:.3f}" for score in our_scores))
    print("scikit-learn", *(f"{score:.3f}" for score in their_scores))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        compare(Path(sys.argv[1]), Path(folder))
