"""The table of what each utterance is spelled as under each rule."""

from collections.abc import Iterator

import polars as pl

from phonoscope.errors import UsageError
from phonoscope.speech.corpora.layout import TEST, TRAIN
from phonoscope.speech.corpora.transcribed import corpus_name
from phonoscope.speech.lexicon.letters import graphemes

from .language import SPACE, TRAINING_SENTENCES, sentences
from .rules import Spelling, ctc_frames
from .settings import INVENTED_CORPUS
from .sizes import INVENTED, SPOKEN, Size


def size_of(corpus: str) -> Size:
    return INVENTED if corpus == INVENTED_CORPUS else SPOKEN


def spelled_targets(
    utterances: pl.DataFrame,
    features: pl.DataFrame,
    corpora: list[str],
    rules: list[str],
    rates: dict[str, float],
    noise: float,
    seed: int,
) -> Iterator[pl.DataFrame]:
    for corpus in map(corpus_name, corpora):
        rows = (
            _invented(noise, seed)
            if corpus == INVENTED_CORPUS
            else _spoken(utterances, features, corpus)
        )
        texts = [_letters(text) for text in rows["text"]]
        alphabet = {letter for text in texts for letter in text}
        for rule in rules:
            spelling = Spelling.of(rule, alphabet, rates, seed)
            targets = [spelling.spell(text) for text in texts]
            if rule != "none" and targets == texts:
                raise UsageError(
                    f"phonoscope.toml: the rule '{rule}' changes nothing in '{corpus}'. Raise its "
                    "rate; and note that vowels are known only in alphabetic scripts."
                )
            yield rows.select(
                pl.lit(corpus).alias("corpus"),
                pl.lit(rule).alias("rule"),
                *("utterance", "split"),
                symbols=pl.Series(targets, dtype=pl.List(pl.String)),
                model_frames=-(-pl.col("frames") // size_of(corpus).stride),
                ctc_frames=pl.Series(map(ctc_frames, targets), dtype=pl.Int64),
            )


def _letters(text: str) -> list[str]:
    return [letter for word in text.split() for letter in (SPACE, *graphemes(word))][1:]


def _invented(noise: float, seed: int) -> pl.DataFrame:
    rows = [
        (str(number), TRAIN if number < TRAINING_SENTENCES else TEST, each.text, len(each.features))
        for number, each in enumerate(sentences(noise, seed))
    ]
    return pl.DataFrame(rows, ["utterance", "split", "text", "frames"], orient="row")


def _spoken(utterances: pl.DataFrame, features: pl.DataFrame, corpus: str) -> pl.DataFrame:
    features = features.filter(corpus=corpus, features="mfcc")
    rows = features.join(utterances, ["corpus", "path"], maintain_order="left")
    return rows.rename({"path": "utterance"})
