-- One row for each series, measure, layer, word length and contrast of two units: its valleys.
with contrasts as (
    select word_a, word_b, least(unit_a, unit_b) || '/' || greatest(unit_a, unit_b) as contrast
    from minimal_pairs
)

select
    model,
    speaker,
    carrier,
    measure,
    layer,
    word_length,
    contrast,
    count(*) as n_pairs,
    avg(min_similarity) as min_similarity_mean,
    avg(similarity_std) as similarity_std_mean,
    avg(valley_depth) as valley_depth_mean,
    avg(valley_width_ms) as valley_width_ms_mean
from pair_layer_metrics
inner join contrasts using (word_a, word_b)
group by model, speaker, carrier, measure, layer, word_length, contrast
order by model, speaker, carrier, measure, layer, word_length, contrast
