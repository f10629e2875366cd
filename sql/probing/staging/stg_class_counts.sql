-- One row for each model, probe, layer, target, held-out unit and class: its counts in the test.
-- unit: The speaker, or with one speaker the utterance.
with cells as (
    select
        model,
        probe,
        layer,
        spoken.target,
        if(held_out_by = 'speaker', utterances.speaker, path) as unit,
        spoken.class as actual,
        heard.class as predicted,
        count(*) as n
    from probe_predictions as answers
    inner join phone_segments using (segment)
    inner join utterances using (path)
    inner join stg_phone_targets as spoken on spoken.phone = answers.actual
    inner join stg_phone_targets as heard
        on heard.phone = answers.predicted and heard.target = spoken.target
    where task = 'phone'
    group by model, probe, layer, spoken.target, unit, spoken.class, heard.class
),

sides as (
    select
        model, probe, layer, target, unit,
        actual as class, n * (actual = predicted)::integer as correct, n as actual, 0 as predicted
    from cells
    union all
    select model, probe, layer, target, unit, predicted, 0, 0, n
    from cells
)

select
    model,
    probe,
    layer,
    target,
    unit,
    class,
    sum(correct)::bigint as n_correct,
    sum(actual)::bigint as n_actual,
    sum(predicted)::bigint as n_predicted
from sides
group by model, probe, layer, target, unit, class
order by model, probe, layer, target, unit, class
