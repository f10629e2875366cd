"""The pair study through each interface, beside the plain script. Run it on an idle machine.

python benchmarks/pair_study.py STUDY
"""

import shutil
import sys
import tempfile
from pathlib import Path

import polars as pl
import soundfile
from measuring import PHONOSCOPE, Cost, measure, report

import phonoscope
from phonoscope.dagster_project.history import open_history
from phonoscope.study.folder import Study

METRICS = ("valley_position", "min_similarity", "similarity_std")
ANALYSES = {
    "pair_layer_metrics", "resampled_correlations", "stg_correlation_intervals",
    "pooled_correlations", "correlation_differences", "unit_features", "stg_pair_features",
    "feature_summary", "contrast_summary", "report",
}  # fmt: skip


def agreement(study: Path, baseline: Path) -> float:
    """The share of the baseline's cosine rows that the warehouse has within 1e-3."""
    theirs = pl.read_parquet(baseline).filter(measure="cosine")
    with phonoscope.connect(study) as warehouse:
        ours = warehouse.table("pair_layer_metrics").pl()
    both = theirs.join(ours, [column for column in theirs.columns if column not in METRICS])
    close = pl.all_horizontal((pl.col(m) - pl.col(f"{m}_right")).abs() < 1e-3 for m in METRICS)
    return float(both.select(close.sum()).item() / len(theirs))


def analyses(study: Path, first: Cost) -> tuple[Cost, str]:
    """Intervals, features, the report, and all the metrics, by Dagster's record of the run."""
    with open_history(Study(study)) as history:
        steps = history.get_run_step_stats(history.get_runs()[0].run_id)
    seconds = sum(
        s.end_time - s.start_time for s in steps if s.step_key.removeprefix("make_") in ANALYSES
    )
    return Cost(seconds, 0), f"adds {seconds / (first.seconds - seconds):.1%}"


def main(source: Path, scratch: Path) -> None:
    study = scratch / "study"
    shutil.copytree(source, study, copy_function=shutil.copyfile)
    for folder in (study, *study.rglob("*/")):
        folder.chmod(0o755)
    baseline = scratch / "plain.parquet"
    plain = measure(sys.executable, Path(__file__).with_name("plain_script.py"), study, baseline)
    report("plain script", plain)
    first = measure(PHONOSCOPE, "run", study)
    same = f"{agreement(study, baseline):.2%} of cosine rows within 1e-3"
    report("`run`, first", first, f"{plain.seconds / first.seconds:.2f}× as fast; {same}")

    report("of which the analyses beyond the thesis", *analyses(study, first))

    def again(name: str, *command: object) -> None:
        cost = measure(*command)
        report(name, cost, f"{cost.seconds / first.seconds:.1%} of the first run")

    again("`run`, nothing changed", PHONOSCOPE, "run", study)
    with phonoscope.connect(study) as warehouse:
        sample = "from selected_takes select speaker, word, path using sample 3 (reservoir, 1)"
        takes = warehouse.sql(sample).fetchall()
    for speaker, word, path in takes:
        samples, rate = soundfile.read(study / path)
        soundfile.write(study / path, samples[::-1], rate)
        again(f"`run`, one take replaced ({speaker}, {word})", PHONOSCOPE, "run", study)
    report("`sql` on a mart", measure(PHONOSCOPE, "sql", study, "from layer_correlations"))
    lookup = "import phonoscope, sys; phonoscope.activations(*sys.argv[1:])"
    report("`activations()`", measure(sys.executable, "-c", lookup, study, *takes[0][:2]))
    report("`--help`", measure(PHONOSCOPE, "--help"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary))
