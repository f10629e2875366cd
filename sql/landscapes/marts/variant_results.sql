-- One row for each variant and pretrained model: table 1 of the paper, as means over seeds.
-- n_seeds: The number of seeds.
-- wer_low: The lower end of the 95% interval of wer, over test speakers and, if there are several, seeds.
-- wer_high: Its upper end.
with means as (
    select
        variant,
        is_pretrained,
        parameters,
        count(*) as n_seeds,
        avg(wer) as wer,
        if(count(sharpness) = count(*), avg(sharpness), null) as sharpness,
        if(count(roughness) = count(*), avg(roughness), null) as roughness,
        if(count(top_eigenvalue) = count(*), avg(top_eigenvalue), null) as top_eigenvalue
    from landscape_summary
    group by variant, is_pretrained, parameters
)

select
    variant,
    is_pretrained,
    parameters,
    n_seeds,
    wer,
    if(wer_margin > wer, 0, wer - wer_margin) as wer_low,
    wer + wer_margin as wer_high,
    sharpness,
    roughness,
    top_eigenvalue
from means
inner join wer_intervals using (variant)
order by is_pretrained, variant
