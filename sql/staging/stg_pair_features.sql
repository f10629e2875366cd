-- One row for each pair and phonetic feature in which its two units differ.
-- feature: 'voicing', 'place', 'manner', 'height' or 'backness'.
-- is_only_change: Whether the units agree in the other features.
with features as (
    unpivot (select unit, voicing, place, manner, height, backness from unit_features)
    on voicing, place, manner, height, backness
    into name feature value value
)

select
    word_a,
    word_b,
    a.feature,
    count(*) over (partition by word_a, word_b) = 1 as is_only_change
from minimal_pairs
inner join features as a on a.unit = unit_a
inner join features as b on b.unit = unit_b and b.feature = a.feature
where a.value <> b.value
order by word_a, word_b, a.feature
