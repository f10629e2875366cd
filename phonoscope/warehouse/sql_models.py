"""SQL files as steps."""

import glob
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import duckdb

from phonoscope.engine.build import Job
from phonoscope.engine.drafts import replacing
from phonoscope.engine.posix_locks import lockable
from phonoscope.engine.receipt import table_path
from phonoscope.engine.step import Step
from phonoscope.errors import PhonoscopeError, UsageError
from phonoscope.files.text import read_text

from .databases import Connection, over_parquet


def read_model(
    parser: Connection, path: Path, shown_as: str, group: str, glossary: Mapping[str, str]
) -> Step:
    """Opening comment lines describe the table, and those like `-- name: text` its columns."""
    name = path.stem.lower()
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise UsageError(f"{shown_as}: name a model with letters, digits and underscores only.")
    query = read_text(path)
    description, columns = [], {}
    header = re.match(r"(\s*--.*)*", query)
    for line in re.findall(r"--+\s*(.*\S)", header[0] if header else ""):
        if column := re.fullmatch(r"([a-z][a-z0-9_]*): (.*)", line):
            columns[column[1]] = column[2]
        else:
            description.append(line)
    return Step(
        name,
        " ".join(description) or f"Defined by {shown_as}.",
        _run_model,
        needs=tuple(sorted(set(_tables_read(parser, query, shown_as)))),
        settings={"query": query, "file": shown_as},
        group=group,
        kind="duckdb",
        columns={**glossary, **columns},
    )


def _tables_read(parser: Connection, query: str, file: str) -> Iterator[str]:
    # The syntax tree, since get_table_names() binds the query and so fails on USING joins.
    parsed = json.loads(parser.execute("select json_serialize_sql(?)", [query]).fetchall()[0][0])
    if parsed["error"] and parsed["error_type"] == "parser":
        raise UsageError(f"{file}: {parsed['error_message']}")
    if parsed["error"] or len(parsed["statements"]) != 1:
        raise UsageError(f"{file} must hold one SELECT. (A PIVOT must list its values with IN.)")
    return _base_tables(parsed["statements"], frozenset())


def _base_tables(node: object, ctes: frozenset[str]) -> Iterator[str]:
    if isinstance(node, list):
        for child in node:
            yield from _base_tables(child, ctes)
    elif isinstance(node, dict):
        if node.get("type") == "RECURSIVE_CTE_NODE":
            ctes |= {node["cte_name"].lower()}
        for cte in (node.get("cte_map") or {}).get("map", ()):
            yield from _base_tables(cte["value"], ctes)
            ctes |= {cte["key"].lower()}
        if node.get("type") == "BASE_TABLE":
            name = node["table_name"].lower()
            if name not in ctes or node.get("schema_name"):
                yield name
        yield from _base_tables([value for key, value in node.items() if key != "cte_map"], ctes)


def _run_model(job: Job, query: str, file: str) -> None:
    with (
        over_parquet(job.paths) as connection,
        replacing(table_path(job.study, job.step.name)) as draft,
        lockable(draft) as out,
    ):
        # A model that read other files would go stale unseen.
        folders = [str(out.parent), str(draft.parent), glob.escape(str(draft.parent))]
        connection.execute("set allowed_directories = ?", [folders])
        connection.execute("set enable_external_access = false")
        try:
            connection.execute(f'create view "the result" as\n{query}')
            connection.view('"the result"').write_parquet(str(out), compression="lz4")
        except duckdb.PermissionException:
            raise UsageError(f"{file} reads a file. A model can read only tables.") from None
        except duckdb.Error as error:
            raise PhonoscopeError(f"{file} failed: {error}") from None
