"""Dagster's SQLite event log, without a new engine and connection for every event."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from dagster._core.storage.event_log import SqliteEventLogStorage
from sqlalchemy import Connection, Engine, create_engine


class PooledEventLog(SqliteEventLogStorage):
    """It writes the same files, which the UI reads with Dagster's own class.

    Reconnecting is a tenth of a re-run. Should Dagster rename `_connect`, only that gain is lost.
    """

    @cached_property
    def _engines(self) -> dict[str, Engine]:
        return {}

    @contextmanager
    def _connect(self, shard: str) -> Iterator[Connection]:
        if shard not in self._engines:
            with super()._connect(shard):  # creates its tables
                address = self.conn_string_for_shard(shard)
            self._engines[shard] = create_engine(address, connect_args={"timeout": 30})
        with self._engines[shard].begin() as connection:
            yield connection

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "PooledEventLog":
        return cls(inst_data=inst_data, **config_value)

    def dispose(self) -> None:
        for engine in self._engines.values():
            engine.dispose()
        super().dispose()
