"""What the warehouse was made with."""

import json
from typing import Any

import polars as pl

from phonoscope.engine.build import Job
from phonoscope.engine.keys import FORMAT_VERSION
from phonoscope.engine.software import code_version, library_versions
from phonoscope.errors import first_offenders


def provenance(job: Job, settings: dict[str, Any], unread: list[str]) -> pl.DataFrame:
    if unread:
        job.log.note(f"These look meant for Phonoscope, but are not read:{first_offenders(unread)}")
    rows = [
        ("format", "format_version", str(FORMAT_VERSION)),
        ("format", "code_version", code_version()),
        ("settings", "settings", json.dumps(settings, ensure_ascii=False)),
        *(("library", name, number) for name, number in library_versions().items()),
    ]
    for name in job.step.needs:
        rows += [("made_with", name, each) for each in job.build.ensure(name).made_with]
    if "models" in job.tables:
        rows += [("model", m["model"], m["revision"]) for m in job.tables["models"].to_dicts()]
    return pl.DataFrame(rows, ["kind", "name", "value"], orient="row")
