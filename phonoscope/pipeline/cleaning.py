"""Removing stored data that nothing uses."""

from ..study.folder import Study
from ..warehouse.reading import connect, published_file
from .receipt import Receipt, table_path
from .step import Pipeline

_FILE_COLUMNS = {
    "activations": "path",
    "further_activations": "path",
    "phone_embeddings": "file",
    "utterance_features": "file",
}


def remove_unused(study: Study, pipeline: Pipeline) -> tuple[int, int]:
    """Return how many files and bytes were freed. Hold the study's lock."""
    used = {study.relative(table_path(study, name)) for name in pipeline.steps}
    for name in pipeline.steps:
        if receipt := Receipt.read(study, name):
            used.update(receipt.files)
    if published_file(study):  # after a failed run it is older than the receipts
        with connect(study.root) as warehouse:
            tables = {name for (name,) in warehouse.sql("show tables").fetchall()}
            for table in tables & _FILE_COLUMNS.keys():
                used.update(warehouse.table(table).pl()[_FILE_COLUMNS[table]])
    unused = [
        path
        for folder in ("activations", "cache", "tables")
        for path in (study.store / folder).rglob("*")
        if path.is_file() and study.relative(path) not in used
    ]
    freed = sum(path.stat().st_size for path in unused)
    for path in unused:
        path.unlink()
    return len(unused), freed
