"""Encoders that go through transformers' own forward pass, one clip at a time.

WavLM's and w2v-BERT's blocks look across frames in ways of their own, and Whisper pads every clip
to 30 s, so none can be packed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ..errors import PhonoscopeError
from ..storage.activation_store import Encoding
from .convolutions import hop_and_reach
from .encoder import Clip, Traits
from .linear import speed_up_linears
from .transcription import Transcriber

_FILTERBANK_WINDOW, _FILTERBANK_HOP = 400, 160  # w2v-BERT's preprocessor fixes these


@dataclass(frozen=True)
class UnpackedEncoder:
    traits: Traits
    model: Any
    preprocessor: Any
    transcriber: Transcriber | None

    @classmethod
    def of(
        cls, model: Any, preprocessor: Any, transcriber: Transcriber | None
    ) -> "UnpackedEncoder":
        config = model.config
        is_whisper = config.model_type == "whisper"
        if is_whisper:
            hop, centre = preprocessor.hop_length * model.conv2.stride[0], 0
        elif config.model_type == "wavlm":
            hop, reach = hop_and_reach(config.conv_kernel, config.conv_stride)
            centre = reach // 2
        else:
            hop = _FILTERBANK_HOP * preprocessor.stride  # that many frames are stacked
            centre = (_FILTERBANK_WINDOW + hop - _FILTERBANK_HOP) // 2
        for name, module in list(model.named_modules()):
            # The others' attention reads its layers' weights directly.
            if name.endswith(("feed_forward", "ffn1", "ffn2")) or (is_whisper and name == "layers"):
                speed_up_linears(module)
        traits = Traits(
            architecture=config.model_type,
            model_rate_hz=preprocessor.sampling_rate,
            hop_samples=hop,
            centre_samples=centre,
            layers=1 + (config.encoder_layers if is_whisper else config.num_hidden_layers),
            width=config.hidden_size,
            normalises=config.model_type == "wavlm" and preprocessor.do_normalize,
            carries_position=is_whisper,
        )
        return cls(traits, model, preprocessor, transcriber)

    @torch.inference_mode()
    def encode(self, clips: Sequence[Clip]) -> list[Encoding]:
        return [self._encode(clip) for clip in clips]

    def _encode(self, clip: Clip) -> Encoding:
        traits = self.traits
        inputs = self.preprocessor(
            clip.samples, sampling_rate=traits.model_rate_hz, return_tensors="pt"
        )
        if traits.architecture != "wav2vec2-bert":
            inputs.pop("attention_mask", None)  # one clip has nothing to mask
        output = self.model(**inputs.to(self.model.device), output_hidden_states=True)
        layers = torch.cat(output.hidden_states).float()
        frames = layers.shape[1]
        if traits.architecture == "whisper":
            frames = math.ceil(len(clip.samples) / traits.hop_samples)
            if frames > layers.shape[1]:
                raise PhonoscopeError(f"Whisper hears at most {self.preprocessor.chunk_length} s.")
            # With positions in layer 0, DTW would follow the diagonal.
            layers[0] -= self.model.embed_positions.weight
        elif "attention_mask" in inputs:
            frames = int(inputs["attention_mask"].sum())  # an odd last frame is half padding
        kept = slice(clip.skip_frames, frames)
        final = output.last_hidden_state[0, kept]
        text = self.transcriber(final, [len(final)])[0] if self.transcriber else None
        return Encoding(
            layers[:, kept].clone(memory_format=torch.contiguous_format).cpu().numpy(), text
        )
