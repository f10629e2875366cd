-- One row for each model, probe, layer and phone in the test.
-- accuracy: The share of the phone's segments that the probe gets right (its recall).
-- f1: The harmonic mean of its precision and recall.
select model, probe, layer, phone, manner, place, accuracy, f1, scores.n_train, scores.n_test
from class_accuracy as scores
inner join phone_classes on phone = class
where target = 'phone'
order by model, probe, layer, position
