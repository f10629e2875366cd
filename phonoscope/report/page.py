"""report/index.html."""

import json
from collections.abc import Callable, Sequence
from importlib.resources import files
from typing import Any

import jinja2
import polars as pl

from ..pipeline.job import Job
from ..storage.keys import bytes_hash
from .exports import as_csv, as_latex, cell_text
from .outputs import Outputs
from .section import Section

_ROWS_SHOWN = 300
_ROWS_EXPORTED = 1_000_000  # where spreadsheets end
SectionMaker = Callable[[Job, Outputs, Any], Section]


def report(job: Job, sections: Sequence[SectionMaker], exported: Sequence[str]) -> None:
    outputs, folder = Outputs.open(job), job.study.report

    def write(name: str, data: bytes) -> None:
        if not outputs.reuse(folder / name, key := bytes_hash(data)):
            outputs.write(folder / name, key, data)

    provenance = job.table("provenance")
    settings = json.loads(provenance.filter(kind="settings")["value"].item())
    made = [section(job, outputs, settings) for section in sections]
    for table in (table for section in made for table in section.tables):
        write(f"tables/{table.name}.csv", as_csv(table.rows))
        write(f"tables/{table.name}.tex", as_latex(table))
    marts = sorted(
        name
        for name in exported
        if job.scan(name).select(pl.len()).collect().item() <= _ROWS_EXPORTED
    )
    for name in marts:
        write(f"tables/{name}.csv", as_csv(job.table(name)))

    package = files(__package__)
    template = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined).from_string(
        (package / "page.html").read_text(encoding="utf-8")
    )
    page = template.render(
        study=job.study.root.name,
        sections=made,
        checks=job.table("check_results").sort("passed", maintain_order=True).to_dicts(),
        notes=[
            note
            for name in job.step.needs
            if name != "check_results"
            for note in job.build.ensure(name).notes
        ],
        provenance=provenance.filter(pl.col("kind") != "settings").rows(),
        settings=json.dumps(settings, indent=2, ensure_ascii=False),
        marts=marts,
        cell_text=cell_text,
        limit=_ROWS_SHOWN,
    )
    for name in ("page.css", "explorer.js"):
        write(f"data/{name}", (package / name).read_bytes())
    write("index.html", page.encode())
    outputs.close()
