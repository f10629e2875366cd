-- One row for each trained variant, seed and checkpoint.
-- step: The number of batches trained on.
-- training_loss: The mean loss since the last checkpoint, in nats for each symbol.
-- cer: The character error rate on about 60 test utterances, as a fraction.
select variant, seed, point.step, point.training_loss, point.cer
from landscape_runs, unnest(curve) as points(point)
order by variant, seed, point.step
