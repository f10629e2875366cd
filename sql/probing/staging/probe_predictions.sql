-- One row for each probe and test segment: the right answer and the probe's.
with tested as (
    select segment, phone, control_phone, row_number() over (order by segment) as place
    from phone_segments
    where split = 'test'
),

answers as (
    select
        model,
        probe,
        task,
        layer,
        generate_subscripts(predicted, 1) as place,
        unnest(predicted) as predicted
    from probes
)

select
    model,
    probe,
    task,
    layer,
    segment,
    if(task = 'control_task', control_phone, phone) as actual,
    predicted
from answers
inner join tested using (place)
order by model, probe, task, layer, segment
