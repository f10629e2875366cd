-- One row for each file or word that is in no result, with the reason.
-- kind: 'file' or 'word'.
-- item: The file's path, or the word.
with paired as (
    select word_a as word from minimal_pairs
    union
    select word_b from minimal_pairs
),

excluded as (
    select 'file' as kind, path as item, reason
    from rejected_recordings
    union all
    select 'word', word, coalesce(reason, 'no other word differs from it in just one unit, tone or stress')
    from words
    anti join paired using (word)
)

select kind, item, reason
from excluded
order by kind, item
