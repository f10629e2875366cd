-- One row for each variant and seed, and for each pretrained model: its errors, and the shape of
-- its landscape at the end of training.
-- n_test: The number of utterances behind wer.
with scored as (
    select variant, seed, sum(word_errors) / sum(n_words) as wer, count(*) as n_test
    from landscape_predictions
    group by variant, seed
)

select
    variant,
    seed,
    is_pretrained,
    parameters,
    wer,
    n_test,
    checkpoint_loss,
    sharpness,
    roughness,
    top_eigenvalue,
    n_not_finite
from scored
inner join landscape_runs using (variant, seed)
inner join landscape_evolution using (variant, seed)
where checkpoint = 100
order by is_pretrained, variant, seed
