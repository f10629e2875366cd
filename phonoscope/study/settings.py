"""phonoscope.toml."""

import tomllib
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from ..errors import UsageError, first_offenders, nearest
from .text import read_text

DEFAULT_MODEL = "facebook/wav2vec2-base-960h"


def _distinct(values: list[Any]) -> list[Any]:
    if repeated := [value for value, count in Counter(values).items() if count > 1]:
        raise ValueError(f"'{repeated[0]}' is listed twice")
    return values


def _as_units(value: object) -> object:
    """Accept "aeiou" and "AA AE" as well as a list."""
    if not isinstance(value, str):
        return value
    from ..lexicon.units import letters

    units = value.replace(",", " ").split()
    return letters(units[0]) if len(units) == 1 else units


def _time_zone(name: str) -> str:
    if name != "UTC" and name not in available_timezones():
        raise ValueError(f"'{name}' is no time zone. {nearest(name, available_timezones())}")
    return name


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, values: object) -> object:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'. {_hint(key, cls)}")
        return values


class PairSettings(Section):
    vowels: Annotated[list[str] | None, BeforeValidator(_as_units)] = None
    case_sensitive: bool = False
    keep_carrier_ratio: bool = False
    exclude: list[str] = []
    pin: list[str] = []
    alignment_layer: int = Field(default=0, ge=0)
    # Only symmetric patterns: otherwise a result would depend on which word sorts first.
    step_pattern: Literal[
        "symmetric2", "symmetric1", "symmetricP05", "symmetricP1", "symmetricP2"
    ] = "symmetric2"
    extra_measures: list[Literal["euclidean", "standardised_cosine"]] = []
    resamples: int = Field(default=1000, ge=100, le=100_000)
    references: list[Literal["same_word", "unrelated", "across_speakers", "several_units"]] = []
    max_differences: int = Field(default=2, ge=2, le=5)
    cross_checks: list[Literal["abx", "cka"]] = []


class ProbingSettings(Section):
    corpus: str
    tier: str | None = None
    include_sa: bool = False
    fold: bool = False
    silences: bool = False
    test_share: float = Field(default=0.2, gt=0, lt=1)
    probes: Annotated[list[Literal["mlp", "linear"]], Field(min_length=1)] = ["mlp", "linear"]
    balanced: bool = False
    mapping: str | None = None
    clustered: list[str] = ["stop", "closure", "fricative", "affricate"]


class SensorSettings(Section):
    enabled: bool = True
    settle_s: float = Field(default=15, ge=0)


class ScheduleSettings(Section):
    cron: str
    timezone: Annotated[str, AfterValidator(_time_zone)] = "UTC"

    @model_validator(mode="after")
    def _five_fields(self) -> Self:
        if len(self.cron.split()) != 5 and not self.cron.startswith("@"):
            raise ValueError(f"cron needs five fields, as in '0 2 * * *', not '{self.cron}'")
        return self


class Settings(Section):
    models: Annotated[list[str], Field(min_length=1), AfterValidator(_distinct)] = [DEFAULT_MODEL]
    seed: int = Field(default=0, ge=0, lt=2**32)
    pairs: PairSettings = PairSettings()
    probing: ProbingSettings | None = None
    sensor: SensorSettings = SensorSettings()
    schedule: ScheduleSettings | None = None


_SECTIONS: dict[str, type[Section]] = {
    "pairs": PairSettings,
    "probing": ProbingSettings,
    "sensor": SensorSettings,
    "schedule": ScheduleSettings,
}


def _hint(key: str, here: type[Section]) -> str:
    for name, section in _SECTIONS.items():
        if key in section.model_fields:
            return f"It belongs under [{name}]."
    if key in Settings.model_fields:
        return "It belongs at the top, above all sections."
    return nearest(key, here.model_fields)


def read_settings(path: Path) -> Settings:
    if not path.exists():
        return Settings()
    try:
        return Settings.model_validate(tomllib.loads(read_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from None
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, problem['loc'])) or 'top level'}: "
            + problem["msg"].removeprefix("Value error, ")
            for problem in error.errors()
        ]
        raise UsageError(f"{path} has wrong settings:{first_offenders(problems)}") from None
