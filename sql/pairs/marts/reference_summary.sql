-- One row for each series, measure, layer, word length and kind of comparison, the minimal pairs
-- among them: how alike its words are.
-- word_length: The number of units in word_a; NULL for a word that the lexicon lacks.
with compared as (
    select
        reference, differences, model, speaker, carrier, measure, layer, word_a,
        mean_similarity, min_similarity, valley_depth
    from reference_metrics
    union all
    select
        'minimal_pair', 1, model, speaker, carrier, measure, layer, word_a,
        mean_similarity, min_similarity, valley_depth
    from pair_layer_metrics
)

select
    model,
    speaker,
    carrier,
    measure,
    layer,
    len(words.units) as word_length,
    reference,
    differences,
    count(*) as n_pairs,
    avg(mean_similarity) as mean_similarity_mean,
    avg(min_similarity) as min_similarity_mean,
    avg(valley_depth) as valley_depth_mean
from compared
inner join words on words.word = compared.word_a
group by model, speaker, carrier, measure, layer, word_length, reference, differences
order by model, speaker, carrier, measure, layer, word_length, reference, differences
