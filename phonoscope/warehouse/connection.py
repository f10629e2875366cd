"""Opening the published warehouse."""

import json
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import duckdb

from phonoscope.engine.keys import FORMAT_VERSION
from phonoscope.engine.posix_locks import has_locks
from phonoscope.errors import PhonoscopeError, UsageError
from phonoscope.study.folder import Study

from .databases import Connection, in_memory, literal

if TYPE_CHECKING:
    import polars as pl

WAREHOUSE_FILE = "warehouse.duckdb"


def versioned_files(study: Study) -> list[Path]:
    """Warehouses published while another program held warehouse.duckdb, oldest first."""
    return sorted(study.root.glob("warehouse.v" + "[0-9]" * 6 + ".duckdb"))


def published_file(study: Study) -> Path | None:
    newest = [study.root / WAREHOUSE_FILE, *versioned_files(study)][-1]
    return newest if newest.exists() else None


def connect(study: str | os.PathLike[str]) -> Connection:
    """A read-only connection to a study's warehouse as it is now.

    It never blocks a run, and goes on showing the same data until you connect again.
    """
    place = Study.at(study)
    path = published_file(place)
    if path is None:
        raise UsageError(f"{place.root} has no warehouse yet. `phonoscope run` builds it.")
    # Attached, because DuckDB hands a process that opens a path twice its first, outdated file.
    connection = in_memory()
    try:
        with TemporaryDirectory() as folder:
            # DuckDB opens no file that it cannot lock. A deleted copy lasts while it is open.
            file = path if has_locks(place.root) else shutil.copy(path, folder)
            connection.execute(f"attach {literal(file)} as warehouse (read_only); use warehouse")
        stamp = connection.sql("select value from provenance where name = 'format_version'")
        version = int(stamp.fetchall()[0][0])
    except (duckdb.Error, IndexError) as error:
        connection.close()
        raise PhonoscopeError(
            f"Cannot open {path}. If a program has it open for writing, close that or open it "
            f"read-only; if it is damaged, `phonoscope run` rebuilds it. ({error})"
        ) from None
    if version > FORMAT_VERSION:
        connection.close()
        raise PhonoscopeError(f"{path} has format {version}, from a newer Phonoscope. Upgrade.")
    return connection


def settings_in(provenance: "pl.DataFrame") -> Any:
    return json.loads(provenance.filter(kind="settings")["value"].item())
