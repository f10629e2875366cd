"""`phonoscope run`."""

from phonoscope.errors import PhonoscopeError
from phonoscope.pipeline.build import Build, Listener
from phonoscope.pipeline.lock import taking_turn
from phonoscope.study.folder import Study

from .loading import fresh_build


def run_study(study: Study, listener: Listener | None = None) -> Build:
    """Bring every asset up to date, as a run that the UI shows. An idle run leaves no record."""
    listener = listener or Listener()
    with taking_turn(study, lambda: listener.starting("waiting for another run")):
        build = fresh_build(study)
        build.listener = listener
        if not build.is_intact():
            from phonoscope.compute.cluster import disconnect
            from phonoscope.compute.sidecar import import_library

            build.makes_everything = True
            # On the other core, one after the other, while this process imports Dagster and torch.
            build.run_aside(import_library, "quality.validation").add_done_callback(
                lambda done: (
                    done.exception()
                    or build.run_aside(import_library, "figures.curves", lane="figures")
                )
            )
            try:
                _execute(build)
            except BaseException as error:  # a moved file must be named even if a later step fails
                for message in build.announcements:
                    error.add_note(message)
                raise
            finally:
                disconnect()
    return build


def _execute(build: Build) -> None:
    import dagster as dg
    from sqlalchemy.exc import DBAPIError

    from .definitions import JOB_NAME, definitions_of
    from .history import open_history

    job = definitions_of(build.study, build).resolve_job_def(JOB_NAME)
    quiet = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
    try:
        with open_history(build.study) as instance:
            job.execute_in_process(instance=instance, run_config=quiet)
    except Exception as error:
        if build.failures:  # Dagster's wrapping of it says less
            raise build.failures[0] from None
        if isinstance(
            cause := error.__cause__ if isinstance(error, dg.DagsterError) else error, DBAPIError
        ):
            raise PhonoscopeError(
                f"Cannot write the run history ({cause.orig}). If the disk is full, free some "
                f"space; otherwise delete {build.study.store / 'dagster'}. Finished work is kept."
            ) from None
        raise
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None
