-- One row for each model, carrier, speaker condition and layer: the ABX error, averaged over
-- speakers first and then over ordered pairs, so that each contrast of words counts once.
-- speakers: 'within' if X is by the speaker of A and B, else 'across'.
-- error: From 0; 0.5 is chance.
-- n_pairs: The number of ordered pairs of words.
with by_pair as (
    select
        model,
        carrier,
        if(speaker = speaker_x, 'within', 'across') as speakers,
        layer,
        avg(error) as error,
        sum(n_triples) as n_triples
    from abx_cells
    group by model, carrier, speakers, layer, word_a, word_b
)

select
    model,
    carrier,
    speakers,
    layer,
    avg(error) as error,
    count(*) as n_pairs,
    sum(n_triples)::bigint as n_triples
from by_pair
group by model, carrier, speakers, layer
order by model, carrier, speakers, layer
