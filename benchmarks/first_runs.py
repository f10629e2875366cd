"""Whole first runs of the pair analysis, each beside a plain script. Run it on an idle machine.

    python benchmarks/first_runs.py DATA [STUDY ...] [--rounds 3]

WavLM and Whisper are set against the script's model stage alone, with no comparison after it.
A shared machine changes its pace, so the two take turns, and the median round is shown.
"""

import argparse
import shutil
import sys
import tempfile
from operator import itemgetter
from pathlib import Path

from measuring import PHONOSCOPE, measure, seconds_of_steps, show
from random_models import save_model
from suite import HERE, agreement, edit
from workloads import copy_files

STUDIES = {
    "rhyme-test": "*/*/*",
    "wavlm": "recordings/*/*",
    "whisper": "recordings/F1/*",
    "14-words": "recordings/F1/[bp]a[cdnst]*",
}
_ENCODING = ("activations", "control_activations")


def compare(data: Path, root: Path, name: str, count: int) -> None:
    copy_files(data / "rhyme-test", root, "lexicon.csv", STUDIES[name])
    if name == "14-words":
        words = sorted({path.stem.rpartition("_")[0] for path in root.glob("recordings/*/*")})
        for path in root.glob("recordings/*/*"):
            if path.stem.rpartition("_")[0] not in words[:14]:
                path.unlink()
    model = {"wavlm": root / "wavlm", "whisper": "openai/whisper-tiny"}.get(name)
    if name == "wavlm":
        save_model(root / "wavlm", "WavLM")
    if model:
        (root / "phonoscope.toml").write_text(f"models = ['{model}']")
    what = ["--model-stage", model] if model else [root / "plain.parquet"]
    rounds, inputs = [], set(root.iterdir())
    for _ in range(count):
        for path in set(root.iterdir()) - inputs:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        plain = measure(sys.executable, HERE / "plain_script.py", root, *what)
        ours, steps = measure(PHONOSCOPE, "run", root), seconds_of_steps(root)
        rounds.append((plain.seconds / ours.seconds, plain, ours, sum(map(steps.get, _ENCODING))))
    rounds.sort(key=itemgetter(0))
    _, plain, ours, encoding = rounds[(count - 1) // 2]  # the worse of two middle ones
    remark = f"{rounds[0][0]:.2f} to {rounds[-1][0]:.2f}×; {encoding:.1f} s of it encoding"
    if not model:
        remark += f"; {agreement(root, root / 'plain.parquet')}"
    show(name, "`run`, first", ours, plain, remark)
    if name == "rhyme-test":
        show("", "`run`, no change", measure(PHONOSCOPE, "run", root), None, "")
        edit("pairs", root, 1)
        show("", "`run`, one take replaced", measure(PHONOSCOPE, "run", root), None, "")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("studies", nargs="*", choices=STUDIES)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    for each in given.studies or STUDIES:
        with tempfile.TemporaryDirectory() as folder:
            compare(given.data, Path(folder), each, given.rounds)
