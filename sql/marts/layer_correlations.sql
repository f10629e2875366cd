-- One row for each series, measure and layer: Pearson correlations over its pairs (the thesis's
-- figures 4.2, 4.3 and 5.1). An undefined correlation is NULL.
-- position_r: Of different_at / (word_length - 1) with valley_position.
-- consonant_r: Of "the changed unit is a consonant" with similarity_std.
-- n_position_pairs: The pairs in position_r: all but those of one-unit words.
-- n_consonant_pairs: The pairs in consonant_r: all but consonant-for-vowel pairs.
with observations as (
    select
        metrics.model,
        metrics.speaker,
        metrics.carrier,
        metrics.measure,
        metrics.layer,
        metrics.valley_position,
        metrics.similarity_std,
        predictors.relative_position,
        predictors.is_consonant
    from pair_layer_metrics as metrics
    inner join stg_pair_predictors as predictors using (word_a, word_b)
),

correlated as (
    select
        model,
        speaker,
        carrier,
        measure,
        layer,
        corr(relative_position, valley_position) as position_r,
        corr(is_consonant, similarity_std) as consonant_r,
        count(*) as n_pairs,
        count(relative_position) as n_position_pairs,
        count(is_consonant) as n_consonant_pairs
    from observations
    group by model, speaker, carrier, measure, layer
)

select
    model,
    speaker,
    carrier,
    measure,
    layer,
    -- DuckDB gives NaN where either side is constant.
    if(isfinite(position_r), position_r, null) as position_r,
    if(isfinite(consonant_r), consonant_r, null) as consonant_r,
    n_pairs,
    n_position_pairs,
    n_consonant_pairs
from correlated
order by model, speaker, carrier, measure, layer
