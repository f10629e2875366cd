-- One row for each held-out unit of the probing corpus, and each distinct audio: on how many sides
-- of the split it is.
-- unit: A speaker, or the first path of an audio.
-- sides: 1, or 2 if it leaks from training into the test.
select speaker as unit, count(distinct split) as sides
from utterances
where held_out_by = 'speaker'
group by speaker
union all
select min(path), count(distinct split)
from utterances
group by audio_hash
order by unit
