"""The plain way to do what is not the pair study. None of them checks, draws or publishes.

python benchmarks/baselines.py probing|orthography|landscapes|activations STUDY
"""

import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

MODEL = "facebook/wav2vec2-base-960h"


def probing(root: Path) -> None:
    """transformers on one utterance at a time, then scikit-learn on the task and both controls."""
    import numpy as np
    import polars as pl
    from probing import one_at_a_time
    from sklearn.neural_network import MLPClassifier

    from phonoscope.assets.pipeline import pipeline_of
    from phonoscope.engine.receipt import table_path
    from phonoscope.study.folder import Study

    build = pipeline_of(Study(root)).build()
    build.ensure("phone_segments")
    segments = pl.read_parquet(table_path(build.study, "phone_segments"))
    seen, random = (segments["split"] == "train").to_numpy(), np.random.default_rng(0)
    phones, controls = (segments[name].to_numpy() for name in ("phone", "control_phone"))
    warnings.simplefilter("ignore")
    for layer in one_at_a_time(root, segments):
        noise = random.uniform(layer.min(0), layer.max(0), layer.shape).astype(np.float32)
        real = MLPClassifier((200,), random_state=0).fit(layer[seen], phones[seen])
        real.predict(layer[~seen])
        for x, y, epochs in ((layer, controls, 200), (noise, phones, real.n_iter_)):
            MLPClassifier((200,), max_iter=epochs).fit(x[seen], y[seen]).predict(x[~seen])


def _one_after_another(root: Path, *steps: str) -> None:
    """The same networks, in one process with torch's own threads."""
    from phonoscope.assets.pipeline import pipeline_of
    from phonoscope.engine import workers
    from phonoscope.engine.pool import Pool
    from phonoscope.speech.training import runs
    from phonoscope.study.folder import Study

    build, pool = pipeline_of(Study(root)).build(), Pool(ThreadPoolExecutor(1).submit, lambda: 1)
    workers.processes = lambda _: nullcontext(pool)
    workers.on_device = lambda work, _: work("cpu")
    runs._OPENING_STEPS = 0  # a plain script records nothing for later upgrades
    for step in steps:
        build.ensure(step)


def orthography(root: Path) -> None:
    _one_after_another(root, "training_runs")


def landscapes(root: Path) -> None:
    _one_after_another(root, "landscape_points", "landscape_checkpoints")


def activations(root: Path) -> None:
    """One take's layers, from transformers."""
    import soundfile
    import torch
    from transformers import AutoModel

    samples, _ = soundfile.read(min(root.glob("recordings/*/*")), dtype="float32")
    with torch.inference_mode():
        AutoModel.from_pretrained(MODEL)(torch.tensor(samples[None]), output_hidden_states=True)


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]))
