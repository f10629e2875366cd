-- One row for each series, measure, layer, word length, position of the differing unit, metric and
-- bin that holds any pair. Bins are 0.05 wide for valley_position and for cosines; for other
-- measures, whose scale depends on the layer, the width is a round number that gives about 20.
-- metric: 'valley_position', 'min_similarity' or 'similarity_std'.
-- bin_start: The bin's lower edge, which it includes.
-- bin_end: The bin's upper edge, which it excludes.
with observations as (
    unpivot (
        select
            model, speaker, carrier, measure, layer, word_length, different_at,
            valley_position, min_similarity, similarity_std
        from pair_layer_metrics
    )
    on valley_position, min_similarity, similarity_std
    into name metric value value
),

ranges as (
    select
        model, measure, layer, metric,
        greatest(max(value) - min(value), 1e-9) / 20 as least_width,
        pow(10, floor(log10(least_width))) as decade
    from observations
    group by model, measure, layer, metric
),

widths as (
    select
        model, measure, layer, metric,
        case
            when metric = 'valley_position' or measure = 'cosine' then 0.05
            when least_width <= 2 * decade then 2 * decade
            when least_width <= 5 * decade then 5 * decade
            else 10 * decade
        end as width
    from ranges
),

counted as (
    select
        model, speaker, carrier, measure, layer, word_length, different_at, metric, width,
        -- Positions such as 3/20 lie on an edge, and must not fall below it by rounding.
        floor(value / width + 1e-9) as bin,
        count(*) as n_pairs
    from observations
    inner join widths using (model, measure, layer, metric)
    group by model, speaker, carrier, measure, layer, word_length, different_at, metric, width, bin
)

select
    model,
    speaker,
    carrier,
    measure,
    layer,
    word_length,
    different_at,
    metric,
    round(bin * width, 12) as bin_start,
    round((bin + 1) * width, 12) as bin_end,
    n_pairs
from counted
order by model, speaker, carrier, measure, layer, word_length, different_at, metric, bin
