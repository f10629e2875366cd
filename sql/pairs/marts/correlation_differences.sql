-- One row for each difference between two correlations: a carrier against none, a layer against a
-- lower one, a model against a baseline. A NULL speaker is the mean over speakers.
-- difference: The correlation less the one that it is set against.
select
    comparison,
    model,
    speaker,
    carrier,
    measure,
    statistic,
    layer,
    other_model,
    other_carrier,
    other_layer,
    estimate as difference,
    low,
    high,
    p,
    n_speakers
from resampled_correlations
where comparison <> 'zero'
order by comparison, model, speaker, carrier, measure, statistic, other_model, layer, other_layer
