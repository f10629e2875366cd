-- One row for each pair: what the two correlations set against its metrics.
-- relative_position: different_at / (word_length - 1); NULL for one-unit words, tone and stress.
-- is_consonant: 1 if a consonant changes, 0 if a vowel does; NULL for any other change.
select
    word_a,
    word_b,
    different_at / nullif(word_length - 1, 0) as relative_position,
    case change when 'consonant' then 1 when 'vowel' then 0 end as is_consonant
from minimal_pairs
order by word_a, word_b
