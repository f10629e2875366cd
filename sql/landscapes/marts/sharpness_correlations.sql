-- One row for each measure of shape: how it goes with the word error rate across the trained
-- variants. Seeds of one variant are not independent, so each variant counts once.
-- measure: 'sharpness', 'roughness' or 'top_eigenvalue'.
-- n_variants: The number of variants that have the measure.
-- r: Pearson's r; NULL with fewer than three variants.
-- r_low: The lower end of its 95% interval, by Fisher's z; NULL with fewer than four.
-- r_high: Its upper end.
-- rank_r: Spearman's rank correlation.
with measured as (
    select variant, wer, measure, value
    from variant_results
    unpivot (value for measure in (sharpness, roughness, top_eigenvalue))
    where not is_pretrained
),

ranked as (
    select
        *,
        rank() over (partition by measure order by wer)
        + count(*) over (partition by measure, wer) / 2 as wer_rank,
        rank() over (partition by measure order by value)
        + count(*) over (partition by measure, value) / 2 as value_rank
    from measured
),

correlated as (
    select
        measure,
        count(*) as n_variants,
        if(count(*) > 2, nullif(corr(wer, value), 'nan'), null) as r,
        if(count(*) > 2, nullif(corr(wer_rank, value_rank), 'nan'), null) as rank_r,
        if(count(*) > 3, tanh(1.959964 / sqrt(greatest(count(*) - 3, 1))), null) as margin
    from ranked
    group by measure
)

select
    measure,
    n_variants,
    r,
    (r - margin) / (1 - r * margin) as r_low,
    (r + margin) / (1 + r * margin) as r_high,
    rank_r
from correlated
order by measure
