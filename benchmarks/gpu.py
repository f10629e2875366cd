"""The model stage on a GPU: against the CPU's numbers, and the plain script's speed there.

The model is wav2vec 2.0 base with random weights, and the clips are noise, as long as the rhyme
test's words and carriers. Both sides end with every layer in host memory.

    python benchmarks/gpu.py
"""

import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
import transformers

from phonoscope.engine.cache import Cache
from phonoscope.engine.devices import chosen_device
from phonoscope.engine.workers import Workers
from phonoscope.speech.encoders.batches import encode_all, encoded
from phonoscope.speech.encoders.catalogue import load_encoder
from phonoscope.speech.encoders.checkpoints import find_checkpoint
from phonoscope.speech.encoders.encoder import Clip

CLIPS, CARRIER_FRAMES, CHECKED = 1_644, 55, 40


def best_of_three(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def main(root: Path) -> None:
    torch.manual_seed(0)
    network = transformers.Wav2Vec2Model(transformers.Wav2Vec2Config()).eval()
    preprocessor = transformers.Wav2Vec2FeatureExtractor()
    for part in (network, preprocessor):
        part.save_pretrained(root / "base")
    random, clips = np.random.default_rng(0), []
    for index in range(CLIPS):
        skip = CARRIER_FRAMES * (index // 274 % 2)
        samples = 320 * skip + int(random.integers(4_800, 10_400))
        clips.append(Clip(random.standard_normal(samples, np.float32), skip))

    @torch.inference_mode()
    def plain(clip: Clip) -> np.ndarray:
        inputs = preprocessor(clip.samples, sampling_rate=16_000, return_tensors="pt")
        output = network(inputs.input_values.to(network.device), output_hidden_states=True)
        return torch.cat(output.hidden_states)[:, clip.skip_frames :].cpu().numpy()

    sample = clips[:: CLIPS // CHECKED]
    on_cpu = np.concatenate([plain(clip) for clip in sample], axis=1).astype(float)

    def deviation(stacks: list[np.ndarray]) -> float:
        found = np.concatenate(stacks, axis=1).astype(float)
        norms = np.linalg.norm(found, axis=2) * np.linalg.norm(on_cpu, axis=2)
        return float((1 - np.vecdot(found, on_cpu) / norms).max())

    network.to(chosen_device("auto"))
    plain_s = best_of_three(lambda: [plain(clip).shape for clip in clips])
    error = deviation([plain(clip) for clip in sample])
    print(f"| plain script, {network.device} | {plain_s:.2f} s | | {error:.0e} |", flush=True)
    cache = Cache(root, workers=Workers("cuda"))
    revision = find_checkpoint(root, "base").revision
    for precision in ("float32", "bfloat16"):
        traits = asdict(load_encoder(root, "cuda", "base", revision, precision).traits)
        model = {"model": "base", "revision": revision, "precision": precision, **traits}
        seconds = best_of_three(
            lambda model=model: list(encode_all(cache, model, enumerate(clips), lambda n, _: n))
        )
        error = deviation([each.layers for each in encoded(cache, model, sample)])
        print(
            f"| {precision} | {seconds:.2f} s | {plain_s / seconds:.1f}× | {error:.0e} |",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
