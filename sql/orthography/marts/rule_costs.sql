-- One row for each corpus, rule, architecture and loss: how much the rule adds to the character
-- error rate of 'none', seed by seed. The interval covers training, not the choice of sentences.
-- n_seeds: The number of seeds.
-- cer: The mean character error rate.
-- cost: The mean of its difference from that of 'none'; NULL if 'none' was not run.
-- cost_low: The lower end of the 95% t interval over seeds; NULL with one seed.
-- cost_high: Its upper end.
with costs as (
    select
        ruled.corpus,
        ruled.rule,
        ruled.architecture,
        ruled.loss,
        count(*) as n_seeds,
        avg(ruled.cer) as cer,
        avg(ruled.cer - plain.cer) as cost,
        stddev_samp(ruled.cer - plain.cer) / sqrt(count(*)) as standard_error
    from orthography_results as ruled
    left join (select * from orthography_results where rule = 'none') as plain
        using (corpus, architecture, loss, seed)
    group by ruled.corpus, ruled.rule, ruled.architecture, ruled.loss
),

margins as (
    select
        *,
        -- Student's 97.5th percentile: exact up to five degrees of freedom, then within 0.3%.
        standard_error * coalesce(
            [12.706, 4.303, 3.182, 2.776, 2.571][n_seeds - 1],
            1.96 + 2.372 / (n_seeds - 1) + 3.2 / (n_seeds - 1) ** 2
        ) as margin
    from costs
)

select
    corpus,
    rule,
    architecture,
    loss,
    n_seeds,
    cer,
    cost,
    cost - margin as cost_low,
    cost + margin as cost_high
from margins
order by corpus, rule, architecture, loss
