import gc
import os
import shutil
from itertools import product
from pathlib import Path

import pytest
from builders import all_tables, configure, make, save_checkpoint, write_aligned, write_study

from phonoscope.dagster_project.runs import run_study
from phonoscope.study.folder import Study

# Tests run side by side, where threads that spin while they wait cost more than they gain.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
LONGEST = {
    "test_ui",
    "test_crashes",
    "test_training",
    "test_real_data",
    "test_updating",
    "test_upgrades",
}


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=20, help="runs to kill in the crash test")
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"It must not be skipped: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data in ../shared/data is not here")
    return folder


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    return save_checkpoint(tmp_path_factory.mktemp("models") / "tiny")


@pytest.fixture
def study(tmp_path, tiny_model):
    """A small study that has not been run. Its path holds what globs and SQL trip over."""
    return write_study(tmp_path / "a study's [1]", tiny_model)


@pytest.fixture(scope="session")
def finished(tmp_path_factory, tiny_model):
    """The same study, run once. Tests must not change it."""
    root = write_study(tmp_path_factory.mktemp("finished") / "study", tiny_model)
    run_study(Study.at(root))
    return root


@pytest.fixture
def built(tmp_path, finished):
    """A copy of the finished study, free to change."""
    return Path(shutil.copytree(finished, tmp_path / "a copy's [1]"))


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if chromium is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def pytest_collection_modifyitems(items):
    """The longest files first, so that no worker is left with one at the end."""
    items.sort(key=lambda item: item.path.stem not in LONGEST)


def pytest_collection_finish():
    """Or each model's proof would collect garbage among all the libraries' objects."""
    gc.freeze()


def pytest_unconfigure():
    """Or Triton would report the frozen objects as leaks."""
    gc.unfreeze()


@pytest.fixture(scope="session")
def analysed_study(tmp_path_factory, tiny_model):
    """A study with baselines and every optional analysis. Tests must not change it."""
    words = [*map("".join, product("pbt", "ai", "tn")), "dog"]
    root = write_study(tmp_path_factory.mktemp("analysed"), tiny_model, words)
    for path in root.glob("recordings/*/*.wav"):
        word, _, take = path.stem.partition("_")
        write_aligned(path, word, int(take or 3), silence_s=0.25 * (word == "pat"))
    requested = {
        "extra_measures": ["euclidean", "standardised_cosine"],
        "references": ["same_word", "unrelated", "across_speakers", "several_units"],
        "cross_checks": ["abx", "cka"],
    }
    configure(root, [tiny_model, f"untrained:{tiny_model}", "log-mel", "mfcc"], pairs=requested)
    make(root, "report")
    return root


@pytest.fixture(scope="session")
def analysed(analysed_study):
    return all_tables(analysed_study)
