"""wav2vec 2.0 and its relatives, on many clips at once and without padding.

Padding would change every frame, because the first convolution normalises over time. Instead the
frames of all clips are joined into one sequence for transformers' own blocks, and the two
operations that look across frames are kept within each clip.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from ..storage.activation_store import Encoding
from .convolutions import WaveformConvolutions, within_clips
from .encoder import Clip, Traits
from .linear import FastLinear, speed_up_linears
from .transcription import Transcriber

_ATTENTION = "within_clips"


def _attend_within_clips(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    scaling: float,
    clip_lengths: list[int],
    **_: object,
) -> tuple[Tensor, None]:
    clips = zip(*(states.split(clip_lengths, dim=2) for states in (query, key, value)), strict=True)
    attend = nn.functional.scaled_dot_product_attention
    attended = [attend(q, k, v, scale=scaling).transpose(1, 2) for q, k, v in clips]
    return torch.cat(attended, dim=1), None


AttentionInterface.register(_ATTENTION, _attend_within_clips)


@dataclass(frozen=True)
class PackedEncoder:
    traits: Traits
    model: Any
    preprocessor: Any
    convolutions: WaveformConvolutions
    transcriber: Transcriber | None

    @classmethod
    def of(cls, model: Any, preprocessor: Any, transcriber: Transcriber | None) -> "PackedEncoder":
        """Takes the model over: it cannot be called by itself afterwards."""
        config = model.config
        config._attn_implementation = _ATTENTION
        for module in list(model.encoder.pos_conv_embed.modules()):
            if nn.utils.parametrize.is_parametrized(module, "weight"):
                nn.utils.parametrize.remove_parametrizations(module, "weight")
        for block in model.encoder.layers if config.hidden_act == "gelu" else ():
            dense = block.feed_forward.intermediate_dense
            block.feed_forward.intermediate_dense = FastLinear(dense.weight, dense.bias, gelu=True)
            block.feed_forward.intermediate_act_fn = nn.Identity()
        speed_up_linears(model)
        convolutions = WaveformConvolutions(
            model.feature_extractor, exact_gelu=config.feat_extract_activation == "gelu"
        )
        traits = Traits(
            architecture=config.model_type,
            model_rate_hz=preprocessor.sampling_rate,
            hop_samples=convolutions.hop,
            centre_samples=convolutions.reach // 2,
            layers=config.num_hidden_layers + 1,
            width=config.hidden_size,
            normalises=preprocessor.do_normalize,
        )
        return cls(traits, model, preprocessor, convolutions, transcriber)

    @torch.inference_mode()
    def encode(self, clips: Sequence[Clip]) -> list[Encoding]:
        features = [self.convolutions(self._input_values(clip)) for clip in clips]
        lengths = [len(frames) for frames in features]
        projected = self.model.feature_projection(torch.cat(features)[None])
        states = projected[0] if isinstance(projected, tuple) else projected

        encoder = self.model.encoder
        norm_comes_last = getattr(self.model.config, "do_stable_layer_norm", False)
        states = states + self._positions(states, lengths)
        if not norm_comes_last:
            states = encoder.layer_norm(states)

        ends = np.cumsum(lengths)
        kept = [
            slice(end - length + clip.skip_frames, end)
            for clip, length, end in zip(clips, lengths, ends, strict=True)
        ]
        layers = [
            np.empty((self.traits.layers, part.stop - part.start, self.traits.width), np.float32)
            for part in kept
        ]
        for index, block in enumerate([None, *encoder.layers]):
            if block is not None:
                states = block(states, clip_lengths=lengths)
            for stack, part in zip(layers, kept, strict=True):
                stack[index] = states.numpy()[0, part]

        final = (encoder.layer_norm(states) if norm_comes_last else states)[0]
        return [
            Encoding(stack, self.transcriber(final[part]) if self.transcriber else None)
            for stack, part in zip(layers, kept, strict=True)
        ]

    def _input_values(self, clip: Clip) -> Tensor:
        values = self.preprocessor(clip.samples, sampling_rate=self.traits.model_rate_hz)
        return torch.from_numpy(values["input_values"][0])

    def _positions(self, states: Tensor, lengths: list[int]) -> Tensor:
        embedding = self.model.encoder.pos_conv_embed
        channels = states.transpose(1, 2)
        for layer in getattr(embedding, "layers", [embedding]):  # data2vec has a stack
            if getattr(layer, "batch_norm", None) is not None:  # some HuBERTs
                channels = layer.batch_norm(channels)
            channels = within_clips(layer.conv, channels, lengths)
            if hasattr(layer, "layer_norm"):
                channels = layer.layer_norm(channels.transpose(1, 2)).transpose(1, 2)
            channels = layer.activation(channels)
        return channels.transpose(1, 2)
