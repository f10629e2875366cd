-- One row for each series and pair: what the checks need to know about its DTW path.
-- starts_at_corner: Whether the path starts at both first frames.
-- ends_at_corner: Whether it ends at both last frames.
-- is_continuous: Whether every step moves one frame forward, in one word or in both.
-- steps: The length of the path.
select
    alignments.model,
    alignments.speaker,
    alignments.carrier,
    alignments.word_a,
    alignments.word_b,
    coalesce(path_a[1] = 0 and path_b[1] = 0, false) as starts_at_corner,
    coalesce(path_a[-1] = a.frames - 1 and path_b[-1] = b.frames - 1, false) as ends_at_corner,
    len(path_a) = len(path_b) and coalesce(list_bool_and([
        least(path_a[i + 1] - path_a[i], path_b[i + 1] - path_b[i]) >= 0
        and greatest(path_a[i + 1] - path_a[i], path_b[i + 1] - path_b[i]) = 1
        for i in range(1, len(path_a))
    ]), false) as is_continuous,
    len(path_a) as steps,
    cost
from alignments
left join activations as a
    on (a.model, a.speaker, a.carrier, a.word)
        = (alignments.model, alignments.speaker, alignments.carrier, alignments.word_a)
left join activations as b
    on (b.model, b.speaker, b.carrier, b.word)
        = (alignments.model, alignments.speaker, alignments.carrier, alignments.word_b)
order by alignments.model, alignments.speaker, alignments.carrier, word_a, word_b
