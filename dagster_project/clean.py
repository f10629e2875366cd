"""`phonoscope clean`."""

from phonoscope.engine.build import Build
from phonoscope.engine.unused_files import unused_files
from phonoscope.errors import PhonoscopeError
from phonoscope.warehouse.connection import connect, published_file
from phonoscope.warehouse.databases import identifier

_PATH_COLUMNS = """
select table_name, column_name from duckdb_columns()
where database_name = 'warehouse' and column_name in ('path', 'file') and data_type = 'VARCHAR'
"""


def remove_unused(build: Build) -> tuple[int, int]:
    """Return how many files and bytes were freed. Hold the study's lock."""
    receipts = build.current_receipts()
    # Only a step that has finished on today's inputs knows which stored items it wants.
    if not set(build.steps["warehouse"].needs) <= {*receipts, *build.sources}:
        raise PhonoscopeError(
            "Nothing was removed: the study is not up to date, so its next run may still want any "
            "stored file. Use `phonoscope run` first."
        )
    used = {path for receipt in receipts.values() for path in receipt.files}
    if "warehouse" not in receipts and published_file(build.study):  # a failed check kept it back
        with connect(build.study.root) as warehouse:
            for table, column in warehouse.sql(_PATH_COLUMNS).fetchall():
                used.update(warehouse.sql(f"select {column} from {identifier(table)}").pl()[column])
    unused = unused_files(build.study, used, build.steps)
    freed = sum(path.stat().st_size for path in unused)
    for path in unused:
        path.unlink()
    return len(unused), freed
