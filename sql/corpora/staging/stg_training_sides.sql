-- One row for each training corpus of several speakers and each of its speakers, and for each
-- distinct audio: on how many sides of the split it is.
-- unit: A speaker, or the first path of an audio.
-- sides: 1, or 2 if it leaks from training into the test.
with usable as (
    select corpus, path, speaker, split, audio_hash from transcribed_utterances where reason is null
)

select corpus, speaker as unit, count(distinct split) as sides
from usable
group by corpus, speaker
qualify count(*) over (partition by corpus) > 1
union all
select corpus, min(path), count(distinct split)
from usable
group by corpus, audio_hash
order by corpus, unit
