-- One row for each training run and checkpoint.
-- step: The number of batches trained on.
-- training_loss: The mean loss since the last checkpoint.
-- cer: The character error rate on about 60 test utterances, as a fraction.
select corpus, rule, architecture, loss, seed, point.step, point.training_loss, point.cer
from training_runs, unnest(curve) as points(point)
order by corpus, rule, architecture, loss, seed, point.step
