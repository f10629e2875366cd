"""What the terminal shows of a run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from phonoscope.errors import first_offenders
from phonoscope.pipeline.build import Build, Listener
from phonoscope.warehouse.reading import connect, published_file

from .tables import print_table

_ROWS_SHOWN = 24
# By the table that they need: a heading, a query, and the format of its numbers.
_RESULTS = {
    "layer_correlations": (
        "Position of the changed unit against position of the valley (position_r, cosine)",
        """
        select
            model, speaker, carrier,
            max(n_position_pairs) as pairs,
            max(position_r) filter (layer = 0) as "r at 0",
            max(position_r) as "best r",
            first(layer order by position_r desc, layer) filter (position_r is not null) as layer
        from layer_correlations
        where measure = 'cosine'
        group by model, speaker, carrier
        order by model, speaker, carrier <> 'none', carrier
        """,
        ".2f",
    ),
    "probe_accuracy": (
        "Phone probes at their best layer",
        """
        select distinct on (model, probe)
            model, probe, layer, accuracy, macro_f1, majority_accuracy as majority, selectivity
        from probe_accuracy
        where target = 'phone'
        order by model, probe, accuracy desc, layer
        """,
        ".3f",
    ),
    "rule_costs": (
        "Character error rate in percent, as the mean over seeds",
        """
        pivot (select corpus, loss, rule, architecture, 100 * cer as cer from rule_costs)
        on architecture using first(cer)
        order by corpus, loss, rule <> 'none', rule
        """,
        ".1f",
    ),
    "variant_results": (
        "Word error rate, and the shape of the loss landscape",
        """
        select variant, wer, sharpness, roughness, top_eigenvalue as eigenvalue
        from variant_results
        order by is_pretrained, variant
        """,
        ".2f",
    ),
}
# By table: what is left out, and the column that names it.
_LEFT_OUT = {
    "rejected_recordings": ("Files", "path"),
    "words": ("Words", "word"),
    "rejected_utterances": ("Utterances", "path"),
    "transcribed_utterances": ("Utterances", "path"),
}


class _ProgressListener(Listener):
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._task = progress.add_task("starting", total=None)

    def starting(self, step: str) -> None:
        self._progress.remove_task(self._task)
        self._task = self._progress.add_task(step, total=None)
        if not self._progress.console.is_terminal:  # a log file gets one plain line a step
            self._progress.console.print(step)

    def track(self, step: str, total: float) -> Callable[[float], None]:
        self._progress.reset(self._task, total=total, description=step)
        return lambda done: self._progress.advance(self._task, done)


@contextmanager
def showing_progress() -> Iterator[Listener]:
    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
    )
    with Progress(
        *columns,
        console=console,
        transient=True,
        disable=not console.is_terminal,
        refresh_per_second=4,
    ) as progress:
        yield _ProgressListener(progress)


def print_summary(build: Build) -> None:
    study = build.study
    with connect(study.root) as warehouse:
        for table in filter(build.pipeline.steps.__contains__, _RESULTS):
            heading, query, digits = _RESULTS[table]
            result = warehouse.sql(query)
            rows = result.fetchall()
            print(f"\n{heading}")
            print_table(result.columns, rows[:_ROWS_SHOWN], digits)
            if len(rows) > _ROWS_SHOWN:
                print(f"... and {len(rows) - _ROWS_SHOWN} more in {table}")
        for table in filter(build.pipeline.steps.__contains__, _LEFT_OUT):
            what, column = _LEFT_OUT[table]
            query = f"select {column}, reason from {table} where reason is not null"
            if lines := [f"{item}: {reason}" for item, reason in warehouse.sql(query).fetchall()]:
                print(f"\n{what} left out (table {table}):{first_offenders(lines)}")
        held, total = warehouse.sql(
            "select count_if(passed), count(*) from check_results"
        ).fetchall()[0]
    for name in build.pipeline.steps:
        for note in build.ensure(name).notes:
            print(f"\n{note}")
    for message in build.announcements:
        print(f"\n{message}")
    state = (
        f"{len(build.made)} of {len(build.pipeline.steps)} assets made"
        if build.made
        else "Nothing changed"
    )
    print(f"\n{state}; {held} of {total} expectations hold.")
    print(f"Warehouse  {published_file(study)}\nReport     {study.report / 'index.html'}")
