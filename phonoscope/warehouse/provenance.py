"""What the warehouse was made with."""

import json
import platform
from importlib.metadata import version
from typing import Any

import polars as pl

from ..errors import first_offenders
from ..pipeline.job import Job
from ..storage.keys import FORMAT_VERSION, code_version

_LIBRARIES = (
    "phonoscope av dagster dtw-python duckdb great-expectations matplotlib numpy polars pyarrow "
    "jiwer praat-parselmouth scipy soundfile soxr torch transformers"
)


def library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {n: version(n) for n in _LIBRARIES.split()}


def provenance(
    job: Job, settings: dict[str, Any], libraries: dict[str, str], unread: list[str]
) -> pl.DataFrame:
    if unread:
        job.note(f"These look meant for Phonoscope, but are not read:{first_offenders(unread)}")
    rows = [
        ("format", "format_version", str(FORMAT_VERSION)),
        ("format", "code_version", code_version()),
        ("settings", "settings", json.dumps(settings, ensure_ascii=False)),
        *(("library", name, number) for name, number in libraries.items()),
    ]
    if "models" in job.step.needs:
        rows += [("model", m["model"], m["revision"]) for m in job.table("models").to_dicts()]
    return pl.DataFrame(rows, ["kind", "name", "value"], orient="row")
