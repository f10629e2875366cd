"""The RNN-T around the encoder: its loss and its greedy decoding."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from phonoscope.speech.training.batch import Batch
from phonoscope.speech.training.examples import BLANK

from .contextnet import ContextNet
from .variants import Size, Variant

_SYMBOLS_IN_A_FRAME = 12  # at most, or an untrained model might never stop


def rnnt_loss(log_p: Tensor, targets: Tensor, frames: Tensor, sizes: Tensor) -> Tensor:
    """For each example, -log of the summed probability of its alignments.

    `log_p` is (example, frame, symbols written so far, symbol). Within a frame the recursion is a
    cumulative sum, so only the frames need a loop.
    """
    wanted = targets[:, None, :, None].expand(-1, log_p.shape[1], -1, 1)
    # Doubles, because the running sums cancel. The lattice is too small to gain from a GPU.
    writes = log_p[:, :, :-1].gather(3, wanted)[..., 0].cpu().double()
    blanks = log_p[..., BLANK].cpu().double()
    written = nn.functional.pad(writes.cumsum(2), (1, 0))
    leaving = [written[:, 0] + blanks[:, 0]]
    for sums, ends in zip(written.unbind(1)[1:], (written + blanks).unbind(1)[1:], strict=True):
        leaving.append(ends + (leaving[-1] - sums).logcumsumexp(1))
    return -torch.stack(leaving, 1)[torch.arange(len(sizes)), frames.cpu() - 1, sizes]


class Transducer(nn.Module):
    def __init__(self, variant: Variant, size: Size, symbols: int) -> None:
        super().__init__()
        self.encoder = ContextNet(variant, size)
        self.embedding = nn.Embedding(symbols, size.predictor)
        self.lstm = nn.LSTM(size.predictor, size.predictor, batch_first=True)
        self.dropout = nn.Dropout(
            3 * size.dropout
        )  # without it, a small corpus is learned by heart
        self.from_audio = nn.Linear(size.channels[-1], size.joint)
        self.from_text = nn.Linear(size.predictor, size.joint, bias=False)
        self.head = nn.Linear(size.joint, symbols)

    def forward(self, batch: Batch) -> Tensor:
        """The loss, summed over the batch."""
        audio, frames = self._hear(batch)
        sizes = torch.tensor([len(example.target) for example in batch.examples])
        histories = pad_sequence(
            [torch.tensor([BLANK, *example.target]) for example in batch.examples], batch_first=True
        ).to(audio.device)
        text, _ = self._predict(histories)
        log_p = self.head(torch.tanh(audio[:, :, None] + text[:, None])).log_softmax(3)
        return rnnt_loss(log_p, histories[:, 1:], frames, sizes).sum()

    def transcribe(self, batch: Batch) -> list[list[int]]:
        audio, frames = self._hear(batch)
        text, memory = self._predict(frames.new_full((len(audio), 1), BLANK))
        written = [frames.new_full((len(audio),), BLANK)]
        for frame in range(audio.shape[1]):
            writing = frames > frame
            for _ in range(_SYMBOLS_IN_A_FRAME):
                best = self.head(torch.tanh(audio[:, frame] + text[:, 0])).argmax(1)
                writing = writing & (best != BLANK)
                if not writing.any():
                    break
                written.append(best.where(writing, BLANK))
                next_text, next_memory = self._predict(best[:, None], memory)
                text = next_text.where(writing[:, None, None], text)
                hidden, cell = (
                    new.where(writing[None, :, None], old)
                    for new, old in zip(next_memory, memory, strict=True)
                )
                memory = hidden, cell
        return [[s for s in row if s != BLANK] for row in torch.stack(written, 1).tolist()]

    def _hear(self, batch: Batch) -> tuple[Tensor, Tensor]:
        states, frames = self.encoder(batch.features, batch.lengths)
        return self.from_audio(states), frames

    def _predict(
        self, symbols: Tensor, memory: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        states, after = self.lstm(self.dropout(self.embedding(symbols)), memory)
        return self.from_text(self.dropout(states)), after
