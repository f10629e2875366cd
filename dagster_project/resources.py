"""What every asset shares: the study, and the IO manager that loads its tables."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import dagster as dg
import polars as pl
from pydantic import Field, PrivateAttr

from phonoscope.assets.pipeline import Pipeline, pipeline_of
from phonoscope.engine.build import Build
from phonoscope.engine.cluster import disconnect
from phonoscope.engine.lock import taking_turn
from phonoscope.engine.receipt import stored_table, table_path
from phonoscope.engine.tables import Table, write_table
from phonoscope.study.folder import Study

from .helpers import helped
from .history import INDEX_LOG, begin_turn, kept_open


class StudyResource(dg.ConfigurableResource[Any]):
    """Holds the study's lock for a run, and knows which assets are up to date."""

    folder: str = Field(description="The study's folder.")
    begun: dg.ResourceDependency[Any]  # the pipeline and build of a caller that holds the lock
    _pipeline: Pipeline = PrivateAttr()
    _build: Build = PrivateAttr()

    @property
    def pipeline(self) -> Pipeline:
        return self._pipeline

    @property
    def build(self) -> Build:
        return self._build

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        study, log = Study(Path(self.folder)), context.log or dg.get_dagster_logger()
        with ExitStack() as cleanup:
            if self.begun:
                self._pipeline, self._build = self.begun
            else:
                cleanup.enter_context(
                    taking_turn(study, lambda: log.info("Waiting for another run."))
                )
                cleanup.callback(disconnect)
                self._pipeline = pipeline_of(study)
                self._build = self._pipeline.build()
                cleanup.enter_context(helped(self._pipeline, self._build))
                if context.instance and context.run:
                    for name in (INDEX_LOG, context.run.run_id):
                        cleanup.enter_context(kept_open(context.instance, name))
            begin_turn(context, self._build)
            yield self


class ParquetIOManager(dg.ConfigurableIOManager):
    """Tables as Parquet files in the study's store."""

    folder: str = Field(description="The study's folder.")

    def handle_output(self, context: dg.OutputContext, obj: Table | pl.LazyFrame | None) -> None:
        """Phonoscope's own assets return None, as the engine has written their tables."""
        if obj is not None:
            table = obj.collect() if isinstance(obj, pl.LazyFrame) else obj
            write_table(table_path(self._study, context.asset_key.path[-1]), table)

    def load_input(self, context: dg.InputContext) -> pl.DataFrame:
        return stored_table(self._study, context.asset_key.path[-1]).collect()

    @property
    def _study(self) -> Study:
        return Study(Path(self.folder))
