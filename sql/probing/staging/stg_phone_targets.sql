-- One row for each phone and target: the class that the phone counts as.
with targets as (
    unpivot (select phone as label, phone, manner, place from phone_classes)
    on phone, manner, place
    into name target value class
)

select label as phone, target, class
from targets
order by phone, target
