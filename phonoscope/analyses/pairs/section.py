"""The pair analysis's part of the report, and its summary."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from phonoscope.analyses.pairs.recordings.file_names import NO_CARRIER
from phonoscope.analyses.pairs.recordings.silence import TRIMMED
from phonoscope.engine.tables import Tables
from phonoscope.report.gallery import file_stem
from phonoscope.report.outputs import Outputs
from phonoscope.report.section import (
    Section,
    Summary,
    Table,
    interval_column,
    model_list,
    with_interval,
)
from phonoscope.resampling import WORDS_FOR_A_TEST, WORDS_FOR_AN_INTERVAL
from phonoscope.speech.encoders.encoder import SPEECH_LEVEL

from .explorer import write_explorer
from .figures import by_cosine
from .search import PROSODIC_CHANGES

_SPEAKERS_NAMED = 8
_STATISTICS = [
    interval_column(r, f"{r}_low", f"{r}_high")
    for r in ("position_r", "consonant_r", "inner_position_r")
]
_SUMMARY = [
    f"{metric}_{what}"
    for metric in ("valley_position", "min_similarity", "similarity_std")
    for what in ("mean", "std")
]

SUMMARY = Summary(
    "Position of the changed unit against position of the valley (position_r, cosine)",
    """
    select
        model, speaker, carrier,
        max(n_position_pairs) as pairs,
        max(position_r) filter (layer = 0) as "r at 0",
        max(position_r) as "best r",
        first(layer order by position_r desc, layer) filter (position_r is not null) as layer
    from layer_correlations
    where measure = 'cosine'
    group by model, speaker, carrier
    order by model, speaker, carrier <> 'none', carrier
    """,
    ".2f",
)


def section_of(tables: Tables, outputs: Outputs, settings: Any) -> Section:
    return Section(
        "Minimal pairs",
        list(_findings(tables)),
        list(_tables(tables)),
        tables["pair_figures"],
        _methods(tables, settings),
        tables["exclusions"].select("item", "reason").rows(),
        write_explorer(tables, outputs),
    )


def _findings(tables: Tables) -> Iterator[str]:
    takes = tables["selected_takes"]
    speakers = sorted(set(takes["speaker"]))
    names = ", ".join(speakers[:_SPEAKERS_NAMED]) + (
        ", …" if len(speakers) > _SPEAKERS_NAMED else ""
    )
    yield (
        f"{len(tables['minimal_pairs']):,} minimal pairs among {takes['word'].n_unique():,} "
        f"words, spoken by {names}. position_r is high where a layer is least similar at the "
        "place where the two words differ. The figures below are means over speakers, by cosine "
        "and without a carrier, with 95% intervals over words."
    )
    kinds = dict(tables["minimal_pairs"]["change"].value_counts().sort("change").rows())
    counts = ", ".join(f"{count:,} {change}" for change, count in kinds.items())
    prosodic = " and ".join(change for change in PROSODIC_CHANGES if change in kinds)
    yield f"Units are {_units(tables)}s. The pairs by what changes: {counts}." + (
        f" The {prosodic} pairs have no position, and are in neither correlation." * bool(prosodic)
    )
    if takes["word"].n_unique() < WORDS_FOR_A_TEST:
        yield (
            f"This is a small study: an interval needs {WORDS_FOR_AN_INTERVAL} words in pairs, and "
            f"a test {WORDS_FOR_A_TEST}."
        )
    pooled = (
        by_cosine(tables, "pooled_correlations").filter(carrier=NO_CARRIER).drop_nulls("position_r")
    )
    gains = by_cosine(tables, "correlation_differences").filter(
        pl.col("speaker").is_null(),
        comparison="baseline",
        carrier=NO_CARRIER,
        statistic="position_r",
    )
    for model in tables["models"]["model"]:
        rows = pooled.filter(model=model).sort("position_r", "layer")
        if rows.is_empty():
            yield f"{model}: position_r is undefined for these pairs."
            continue
        worst, best = rows.with_columns(_STATISTICS[0])[[0, -1]].to_dicts()
        if len(rows) == 1:
            yield f"{model}: position_r is {best['position_r']}."
            continue
        text = (
            f"{model}: position_r is highest at layer {best['layer']}, {best['position_r']}, and "
            f"lowest at layer {worst['layer']}, {worst['position_r']}."
        )
        if not (tested := rows["position_p"].drop_nulls()).is_empty():
            text += f" It differs from zero at {(tested < 0.05).sum()} of {len(tested)} layers"
            text += " (corrected p < 0.05)."
        for gain in gains.filter(model=model, layer=best["layer"]).to_dicts():
            difference = with_interval(gain["difference"], gain["low"], gain["high"])
            text += f" At layer {best['layer']}, its difference from {gain['other_model']}"
            text += f" is {difference}."
        if rows["carries_position"].any():
            text += " Its layers above 0 hold position embeddings, which shape the curves."
        yield text


def _units(tables: Tables) -> str:
    return "letter" if tables["words"]["alphabet"][0] == "letters" else "phone"


def _tables(tables: Tables) -> Iterator[Table]:
    labels = ["model", "carrier", "layer"]
    p_values = [pl.col(name).round(4).cast(pl.String) for name in ("position_p", "consonant_p")]
    yield Table(
        "pooled-correlations-cosine",
        "Correlations by layer, averaged over speakers (cosine; 95% intervals)",
        by_cosine(tables, "pooled_correlations").select(*labels, *_STATISTICS, *p_values),
        folded=True,
    )
    yield Table(
        "speaker-correlations-cosine",
        "Correlations by speaker and layer (cosine; 95% intervals)",
        by_cosine(tables, "layer_correlations").select("speaker", *labels, *_STATISTICS, "n_pairs"),
        folded=True,
    )
    differences = by_cosine(tables, "correlation_differences").filter(
        pl.col("speaker").is_null(), statistic="position_r"
    )
    for comparison, other in (("carrier", "no carrier"), ("baseline", "a baseline")):
        if not (rows := differences.filter(comparison=comparison)).is_empty():
            yield Table(
                f"position-r-against-{comparison}",
                f"position_r less that of {other}, averaged over speakers (cosine; 95% intervals)",
                rows.select(*labels, "other_model", interval_column("difference", "low", "high")),
                folded=True,
            )
    summary = by_cosine(tables, "layer_summary")
    for (model,), rows in summary.group_by("model", maintain_order=True):
        yield Table(
            file_stem("table-4.1-4.2", model),
            f"The three metrics by layer and position (cosine; {model}; tables 4.1, 4.2 and B.1 "
            "to B.3)",
            rows.select(
                "speaker", "carrier", "word_length", "layer", "different_at", *_SUMMARY
            ).sort(pl.nth(range(5))),
            folded=True,
        )


def _methods(tables: Tables, settings: Any) -> str:
    pairs = settings["pairs"]
    models = model_list(tables["models"])
    trimmed = len(tables["recordings"].filter(trim=TRIMMED))
    trimming = (
        f"The silence around the word was cut from {trimmed:,} takes, band by band against each "
        "file's noise floor. "
    )
    pinned = tables["selected_takes"]["pinned"].sum()
    level = (
        "The word and its carrier were scaled together"
        if pairs["keep_carrier_ratio"]
        else "Each word and each carrier was scaled"
    )
    return (
        "The method is that of ten Klooster (2023). A minimal pair is two words that differ in "
        f"one {_units(tables)}, or only in tone or stress. {trimming * bool(trimmed)}"
        "For each speaker and word, the take whose duration is closest to the mean "
        f"was used{f', except for {pinned} chosen in the settings' if pinned else ''}. Audio was "
        f"mixed to mono and resampled to the model's rate. {level} to a standard deviation of 1, "
        f"or of {SPEECH_LEVEL} for models that do not normalise their input. A carrier, where "
        f"used, preceded the word, and its frames were dropped. The models were {models}. Layer 0 "
        "is the input of the first block. Each pair was aligned once by dynamic time warping "
        f"(dtw-python, {pairs['step_pattern']}, no window) on 1 - cosine at layer "
        f"{pairs['alignment_layer']}, and every layer was compared along that path. position_r is "
        "Pearson's r between the relative position of the changed unit and that of the lowest "
        "similarity; consonant_r is between the changed unit being a consonant and the standard "
        f"deviation of the similarity. Intervals are percentiles of {pairs['resamples']:,} "
        f"bootstrap draws of words (seed {settings['seed']}), each pair weighted by the product "
        "of its words' counts; p-values compare each layer with the largest standardised "
        "bootstrap error over all layers. The intervals cover the choice of words, not of "
        "speakers or takes."
    )
