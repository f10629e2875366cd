-- One row for each model, probe, layer, target, class and what it was taken for at least once.
-- n_segments: How often.
-- probability: As a share of the class's test segments.
select
    model,
    probe,
    layer,
    spoken.target,
    spoken.class as actual,
    heard.class as predicted,
    count(*) as n_segments,
    count(*) / sum(count(*)) over (partition by model, probe, layer, spoken.target, spoken.class)
        as probability
from probe_predictions as answers
inner join stg_phone_targets as spoken on spoken.phone = answers.actual
inner join stg_phone_targets as heard
    on heard.phone = answers.predicted and heard.target = spoken.target
where task = 'phone'
group by model, probe, layer, spoken.target, spoken.class, heard.class
order by model, probe, layer, spoken.target, spoken.class, heard.class
