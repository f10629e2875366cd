-- One row for each pair and phonetic feature in which its two units differ.
-- feature: A column of unit_features.
-- is_only_change: Whether the units agree in the other features.
with features as (
    unpivot (select * exclude (ipa) from unit_features)
    on columns(* exclude (unit))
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
    and different_at is not null
    -- A nasal differs from a stop in its manner, which must not count twice.
    and not (a.feature = 'nasality' and 'nasal' in (a.value, b.value))
order by word_a, word_b, a.feature
