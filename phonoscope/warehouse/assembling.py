"""The warehouse step: real tables with comments, built aside."""

import glob
import tomllib
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path

import duckdb

from ..errors import PhonoscopeError
from ..pipeline.job import Job
from ..storage.files import draft_of
from ..storage.keys import file_hash, signature
from .engine import identifier, in_memory, literal
from .publishing import publish
from .reading import WAREHOUSE_FILE

# Version 1, so that R, DBeaver and other DuckDB 1.x clients can open it. A draft needs no log.
_FILE_OPTIONS = "storage_version 'v1.0.0', recovery_mode 'no_wal_writes'"


def warehouse(job: Job) -> None:
    job.build.checker.require_no_blocking_failure()
    with draft_of(job.study.store / WAREHOUSE_FILE) as draft:
        try:
            _assemble(job, draft)
        except duckdb.Error as error:
            raise PhonoscopeError(f"Cannot write the warehouse: {error}") from None
        content = file_hash(draft)
        job.count("tables", len(job.step.needs))
        job.count("bytes", draft.stat().st_size)
        path = publish(job.study, draft, content, job.announce)
    # Under a versioned name this entry is unmet, so that the next run tries the usual name again.
    job.receipt.files[WAREHOUSE_FILE] = [signature(path), content]


def _assemble(job: Job, draft: Path) -> None:
    glossary = tomllib.loads((files(__package__) / "glossary.toml").read_text(encoding="utf-8"))

    def add(name: str) -> None:
        step, table = job.build.pipeline.steps[name], f"new.{identifier(name)}"
        path = literal(glob.escape(str(job.path(name))))
        statements = [
            "set enable_progress_bar = false",
            f"create table {table} as from read_parquet({path}, hive_partitioning = false)",
            f"comment on table {table} is {literal(step.description)}",
        ]
        unknown = f"From {step.settings.get('file', 'recordings.csv')}."
        for column in job.scan(name).collect_schema():
            comment = literal(step.columns.get(column) or glossary.get(column, unknown))
            statements.append(f"comment on column {table}.{identifier(column)} is {comment}")
        with connection.cursor() as cursor:
            cursor.execute(";".join(["begin", *statements, "commit"]))

    with in_memory() as connection:
        connection.execute(f"attach {literal(draft)} as new ({_FILE_OPTIONS})")
        # Two at a time, largest first: DuckDB compresses most of a table on one thread.
        with ThreadPoolExecutor(2) as pool:
            list(
                pool.map(
                    add, sorted(job.step.needs, key=lambda name: -job.path(name).stat().st_size)
                )
            )
        connection.execute("checkpoint new; detach new")
