-- One row for each series, measure, layer, word length and position of the differing unit: the
-- mean and standard deviation of the three metrics (the thesis's tables 4.1, 4.2 and B.1 to B.3).
-- valley_position_mean: The mean of valley_position.
-- valley_position_std: The standard deviation (n - 1) of valley_position.
-- min_similarity_mean: The mean of min_similarity.
-- min_similarity_std: The standard deviation (n - 1) of min_similarity.
-- similarity_std_mean: The mean of similarity_std.
-- similarity_std_std: The standard deviation (n - 1) of similarity_std.
select
    model,
    speaker,
    carrier,
    measure,
    layer,
    word_length,
    different_at,
    count(*) as n_pairs,
    avg(valley_position) as valley_position_mean,
    stddev_samp(valley_position) as valley_position_std,
    avg(min_similarity) as min_similarity_mean,
    stddev_samp(min_similarity) as min_similarity_std,
    avg(similarity_std) as similarity_std_mean,
    stddev_samp(similarity_std) as similarity_std_std
from pair_layer_metrics
group by model, speaker, carrier, measure, layer, word_length, different_at
order by model, speaker, carrier, measure, layer, word_length, different_at
