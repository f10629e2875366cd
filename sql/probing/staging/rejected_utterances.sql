-- One row for each audio file of the probing corpus that is left out.
select distinct path, reason
from utterance_windows
where reason is not null
order by path
