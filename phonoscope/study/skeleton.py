"""A new, empty study."""

from importlib.resources import files
from pathlib import Path

from .folder import SETTINGS_FILE, Study


def create_study(folder: Path) -> Study:
    """Add the folders and the commented settings that `folder` lacks; change nothing it has."""
    folder.mkdir(parents=True, exist_ok=True)
    study = Study.at(folder)
    for name in ("recordings", "carriers"):
        study.entry(name).mkdir(exist_ok=True)
    if not study.entry(SETTINGS_FILE).exists():
        study.entry(SETTINGS_FILE).write_bytes((files(__package__) / "template.toml").read_bytes())
    return study
