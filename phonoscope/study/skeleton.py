"""A new, empty study."""

from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

from .folder import SETTINGS_FILE, Study


def create_study(folder: Path, sections: Iterable[str]) -> Study:
    """Add the folders and the commented settings that `folder` lacks; change nothing it has."""
    folder.mkdir(parents=True, exist_ok=True)
    study = Study.at(folder)
    for name in ("recordings", "carriers"):
        study.entry(name).mkdir(exist_ok=True)
    if not study.entry(SETTINGS_FILE).exists():
        common = (files(__package__) / "template.toml").read_text(encoding="utf-8")
        study.entry(SETTINGS_FILE).write_text("\n".join([common, *sections]), encoding="utf-8")
    return study
