import time
from types import SimpleNamespace

import dagster as dg
import pytest
from builders import configure, tones, write_audio

from phonoscope.assets.pipeline import pipeline_of
from phonoscope.dagster_project import automation, watch
from phonoscope.dagster_project.definitions import definitions_of
from phonoscope.dagster_project.history import open_history
from phonoscope.dagster_project.runs import run_study
from phonoscope.dagster_project.watch import MAX_ATTEMPTS, Watch
from phonoscope.engine.inputs import Inputs
from phonoscope.errors import UsageError
from phonoscope.study.folder import Study


def runs_started(inputs_at, succeeds=True, built="a", hours=2):
    """The times at which the sensor starts a run, when each run takes 20 s."""
    watch, starts, running = Watch(), [], None
    for now in range(0, hours * 3600, 5):
        if running and now >= starts[-1] + 20:
            built, running = running if succeeds else built, None
        watch.see(inputs := inputs_at(now), now)
        if watch.reason_to_wait(now, 15, busy=bool(running), current=inputs == built) is None:
            starts.append(now)
            running = inputs
    return starts


def test_still_inputs_start_nothing():
    assert runs_started(lambda now: "a") == []


def test_a_long_copy_makes_one_run():
    assert runs_started(lambda now: f"{min(now, 600) // 10} files") == [615]


def test_going_back_to_earlier_inputs_runs_again():
    assert runs_started(lambda now: "ab"[now // 100 % 2] if now < 400 else "b") == [115, 215, 315]


def test_a_change_during_a_run_makes_another():
    assert runs_started(lambda now: "b" if now < 20 else "c") == [15, 35]


def test_failures_are_retried_a_few_times_and_again_after_a_change():
    assert runs_started(lambda now: "b", succeeds=False) == [15, 75, 195]
    assert len(runs_started(lambda now: "bc"[now > 3600], succeeds=False)) == 2 * MAX_ATTEMPTS


def test_the_sensor_follows_the_study(built, tiny_model):
    configure(built, [tiny_model], sensor={"settle_s": 0})
    run_study(Study.at(built))
    definitions = definitions_of(pipeline_of(Study.at(built)))
    sensor = definitions.resolve_sensor_def("changed_inputs")
    assert sensor.default_status == dg.DefaultSensorStatus.RUNNING

    def tick():
        with open_history(Study.at(built)) as history:
            return sensor.evaluate_tick(dg.build_sensor_context(history, definitions=definitions))

    (built / "recordings" / "anna" / ".DS_Store").write_bytes(b"stray")
    assert "up to date" in tick().skip_message
    (built / "warehouse.duckdb").rename(built / "moved.duckdb")
    assert len(tick().run_requests) == 1
    (built / "moved.duckdb").rename(built / "warehouse.duckdb")
    write_audio(built / "recordings" / "anna" / "pin.wav", tones("pin"))
    assert len(tick().run_requests) == 1
    (built / "phonoscope.toml").write_text("modles = []")
    assert "nearest is 'models'" in tick().skip_message


@pytest.mark.parametrize("status", ["NOT_STARTED", "STARTING", "STARTED"])
def test_the_sensor_adds_no_run_to_one_that_is_starting(built, tiny_model, monkeypatch, status):
    configure(built, [tiny_model], sensor={"settle_s": 0})
    definitions = definitions_of(pipeline_of(Study.at(built)))
    sensor = definitions.resolve_sensor_def("changed_inputs")

    with open_history(Study.at(built)) as history:

        def tick_after(seconds):
            monkeypatch.setattr(automation, "time", SimpleNamespace(time=lambda: start + seconds))
            return sensor.evaluate_tick(dg.build_sensor_context(history, definitions=definitions))

        start = time.time()
        killed = dg.DagsterRun("update_study", status=dg.DagsterRunStatus.STARTED)
        history.add_run(killed.with_tags({"phonoscope/took_turn": killed.run_id}))
        assert len(tick_after(0).run_requests) == 1
        history.add_run(dg.DagsterRun("update_study", status=dg.DagsterRunStatus[status]))
        assert tick_after(20).skip_message == watch.BUSY
        assert len(tick_after(400).run_requests) == 1  # it was killed on the way


def test_the_schedule_comes_from_the_settings(tmp_path):
    configure(tmp_path, ["m"], schedule={"cron": "0 2 * * *", "timezone": "Europe/Amsterdam"})
    (schedule,) = definitions_of(pipeline_of(Study.at(tmp_path))).schedules
    assert (schedule.cron_schedule, schedule.execution_timezone) == (
        "0 2 * * *",
        "Europe/Amsterdam",
    )
    configure(tmp_path, ["m"], schedule={"cron": "0 99 * * *"})
    with pytest.raises(UsageError, match="not a valid cron line"):
        definitions_of(pipeline_of(Study.at(tmp_path)))


def test_the_sensor_looks_at_every_file_of_a_large_study_only_now_and_then(built, monkeypatch):
    run_study(Study.at(built))
    definitions = definitions_of(pipeline_of(Study.at(built)))
    sensor, clock, looks = definitions.resolve_sensor_def("changed_inputs"), [0], []
    for module in (automation, watch):
        monkeypatch.setattr(module, "FILES_A_SECOND", 0.1)
    monkeypatch.setattr(automation, "time", SimpleNamespace(time=lambda: clock[0]))
    real = Inputs.of
    monkeypatch.setattr(Inputs, "of", lambda *given: looks.append(clock[0]) or real(*given))

    def verdict_at(now):
        clock[0] = now
        with open_history(Study.at(built)) as history:
            context = dg.build_sensor_context(history, definitions=definitions)
            return sensor.evaluate_tick(context).skip_message

    assert all("up to date" in verdict_at(now) for now in (0, 5, 10))
    assert looks == [0]
    added = write_audio(built / "recordings" / "anna" / "pin.wav", tones("pin"))
    assert "have changed" in verdict_at(15)
    added.unlink()
    assert "up to date" in verdict_at(20)
    write_audio(built / "recordings" / "ben" / "pat.wav", tones("pat", 9))  # in place
    assert "up to date" in verdict_at(25)
    assert "have changed" in verdict_at(300)
