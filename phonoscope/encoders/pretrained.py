"""Loading a transformers checkpoint, strictly."""

import json
from typing import Any

import torch
import transformers

from ..errors import first_offenders
from .checkpoints import Checkpoint, UnloadableModelError
from .encoder import Encoder
from .packed import PackedEncoder
from .transcription import Transcriber

_TRAINING_ONLY = ("masked_spec_embed",)


def load_pretrained(checkpoint: Checkpoint) -> Encoder:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return _load(checkpoint)
    except UnloadableModelError:
        raise
    except Exception as error:  # transformers, safetensors and torch each raise their own
        problem = (str(error).strip() or repr(error)).splitlines()[0]
        raise UnloadableModelError(checkpoint.name, problem) from error


def _load(checkpoint: Checkpoint) -> Encoder:
    folder = checkpoint.folder
    described = json.loads((folder / "config.json").read_bytes())
    if described.get("model_type") != "wav2vec2":
        raise UnloadableModelError(checkpoint.name, "it is not a wav2vec 2.0 model.")
    if not any(folder.glob("*processor_config.json")):
        raise UnloadableModelError(
            checkpoint.name, "it has no preprocessor_config.json. Save its feature extractor there."
        )
    preprocessor = transformers.Wav2Vec2FeatureExtractor.from_pretrained(folder)
    has_head = any(name.endswith("ForCTC") for name in described.get("architectures") or ())
    model_class = transformers.Wav2Vec2ForCTC if has_head else transformers.Wav2Vec2Model
    model = _weights(checkpoint, model_class)
    encoder = PackedEncoder.of(model.base_model, preprocessor, Transcriber.of(model, folder))
    for parameter in model.parameters():  # the rest was copied; let go of the mapped file
        parameter.data = parameter.data.clone()
    return encoder


def _weights(checkpoint: Checkpoint, model_class: Any) -> Any:
    model, report = model_class.from_pretrained(
        checkpoint.folder,
        dtype=torch.float32,
        attn_implementation="eager",  # a config may name a kernel on the hub, which is remote code
        output_loading_info=True,
    )
    if missing := sorted(k for k in report["missing_keys"] if not k.endswith(_TRAINING_ONLY)):
        raise UnloadableModelError(
            checkpoint.name,
            f"these weights are missing and would be random:{first_offenders(missing)}",
        )
    return model.eval().requires_grad_(False)
