-- One row for each series, measure, layer, word length and phonetic feature: the valleys of the
-- pairs that differ in it, alone or along with other features.
-- feature: A column of unit_features.
-- is_only_change: Whether these pairs agree in the other features.
select
    model,
    speaker,
    carrier,
    measure,
    layer,
    word_length,
    feature,
    is_only_change,
    count(*) as n_pairs,
    avg(min_similarity) as min_similarity_mean,
    avg(similarity_std) as similarity_std_mean,
    avg(valley_depth) as valley_depth_mean,
    avg(valley_width_ms) as valley_width_ms_mean
from pair_layer_metrics
inner join stg_pair_features using (word_a, word_b)
group by model, speaker, carrier, measure, layer, word_length, feature, is_only_change
order by model, speaker, carrier, measure, layer, word_length, feature, is_only_change
