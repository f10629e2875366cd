-- One row for each corpus and rule: how many utterances have too few frames for their CTC target.
-- n_too_short: All such utterances.
-- n_invented_too_short: Those of the invented language, where there must be none.
select
    corpus,
    rule,
    count(*) filter (ctc_frames > model_frames) as n_too_short,
    if(corpus = 'synthetic', n_too_short, 0) as n_invented_too_short
from orthography_targets
group by corpus, rule
order by corpus, rule
