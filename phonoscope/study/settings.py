"""phonoscope.toml."""

import tomllib
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar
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
from ..landscapes.variants import FIGURE_2, VARIANTS
from .text import read_text

DEFAULT_MODEL = "facebook/wav2vec2-base-960h"
INVENTED_CORPUS = "synthetic"


def _distinct(values: list[Any]) -> list[Any]:
    if repeated := [value for value, count in Counter(values).items() if count > 1]:
        raise ValueError(f"'{repeated[0]}' is listed twice")
    return values


Item = TypeVar("Item")
Several = Annotated[list[Item], Field(min_length=1), AfterValidator(_distinct)]


def _as_units(value: object) -> object:
    """Accept "aeiou" and "AA AE" as well as a list."""
    if not isinstance(value, str):
        return value
    from ..lexicon.letters import letters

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

    def only(self, *names: str) -> dict[str, Any]:
        return self.model_dump(include=set(names))


class PairSettings(Section):
    vowels: Annotated[list[str] | None, BeforeValidator(_as_units)] = None
    case_sensitive: bool = False
    tones: bool = False
    trim: bool = True
    word_tier: str | None = Field(default=None, min_length=1)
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
    probes: Several[Literal["mlp", "linear"]] = ["mlp", "linear"]
    balanced: bool = False
    mapping: str | None = None
    clustered: list[str] = ["stop", "closure", "fricative", "affricate"]


Seed = Annotated[int, Field(ge=0, lt=2**32)]
Share = Annotated[float, Field(ge=0, le=1)]


class RuleRates(Section):
    silent_letters: Share = 0.3
    letter_combinations: Share = 1.0
    out_of_order: Share = 0.3
    dropped_vowels: Share = 1.0


def _rule(name: str) -> str:
    parts = [part.strip() for part in name.split("+")]
    known = list(RuleRates.model_fields)
    if parts != ["none"] and (unknown := [part for part in parts if part not in known]):
        raise ValueError(
            f"'{unknown[0]}' is no rule that can be used here. {nearest(unknown[0], known)}"
        )
    return "+".join(part for part in ["none", *known] if part in parts)


def _corpora(folders: list[str]) -> list[str]:
    names = _distinct([Path(folder).name for folder in folders])
    if INVENTED_CORPUS in names and INVENTED_CORPUS not in folders:
        raise ValueError(f"'{INVENTED_CORPUS}' names the invented language; rename that folder")
    return folders


class OrthographySettings(Section):
    corpus: Annotated[
        Several[str],
        BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
        AfterValidator(_corpora),
    ] = [INVENTED_CORPUS]
    rules: Several[Annotated[str, AfterValidator(_rule)]] = ["none", *RuleRates.model_fields]
    rates: RuleRates = RuleRates()
    architectures: Several[Literal["lstm", "transformer"]] = ["lstm", "transformer"]
    losses: Several[Literal["ctc", "frame"]] = ["ctc", "frame"]
    seeds: Several[Seed] = [0, 1, 2]
    steps: int | None = Field(default=None, ge=1)
    noise: float = Field(default=0.5, ge=0)

    @property
    def folders(self) -> list[str]:
        return [each for each in self.corpus if each != INVENTED_CORPUS]


def _variant(name: str) -> str:
    if name not in VARIANTS:
        raise ValueError(f"'{name}' is no variant. {nearest(name, VARIANTS)}")
    return name


Variants = Annotated[list[Annotated[str, AfterValidator(_variant)]], AfterValidator(_distinct)]


class LandscapeSettings(Section):
    corpus: str
    ctc_models: Annotated[list[str], AfterValidator(_distinct)] = []
    part: str = "encoder"
    variants: Variants = Field(
        default_factory=lambda given: [] if given.get("ctc_models") else VARIANTS
    )
    size: Literal["small", "paper"] = "small"
    steps: int | None = Field(default=None, ge=20)
    seeds: Several[Seed] = [0]
    evolution: Variants = Field(
        default_factory=lambda given: [v for v in given.get("variants", ()) if v == FIGURE_2]
    )
    checkpoints: Several[Annotated[int, Field(ge=5, le=100, multiple_of=5)]] = [5, 20, 50, 100]
    points: int = Field(default=9, ge=3, le=101)
    span: float = Field(default=1.0, gt=0, le=100)
    planes: int = Field(default=2, ge=1, le=100)
    utterances: int | None = Field(default=None, ge=1)
    hessian: bool = True

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.points % 2 == 0:
            raise ValueError("points must be odd, so that the grid has a centre")
        if not self.variants and not self.ctc_models:
            raise ValueError("name at least one of the variants, or one of ctc_models")
        if absent := [name for name in self.evolution if name not in self.variants]:
            raise ValueError(f"evolution names '{absent[0]}', which is not among the variants")
        _distinct([*self.variants, *self.ctc_models])
        return self


class ComputeSettings(Section):
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    precision: Literal["float32", "bfloat16"] = "float32"
    scheduler: str | None = Field(default=None, min_length=1)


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
    models: Several[str] = [DEFAULT_MODEL]
    seed: Seed = 0
    pairs: PairSettings = PairSettings()
    probing: ProbingSettings | None = None
    orthography: OrthographySettings | None = None
    landscapes: LandscapeSettings | None = None
    compute: ComputeSettings = ComputeSettings()
    sensor: SensorSettings = SensorSettings()
    schedule: ScheduleSettings | None = None

    @property
    def transcribed_corpora(self) -> list[str]:
        folders = self.orthography.folders if self.orthography else []
        landscapes = [self.landscapes.corpus] if self.landscapes else []
        return list({Path(folder): folder for folder in folders + landscapes}.values())

    @model_validator(mode="after")
    def _corpora_differ_in_name(self) -> Self:
        names = [Path(folder).name for folder in self.transcribed_corpora]
        if len(set(names)) < len(names):
            raise ValueError(f"two corpus folders are named '{names[-1]}'; rename one")
        return self


_SECTIONS: dict[str, type[Section]] = {
    "pairs": PairSettings,
    "probing": ProbingSettings,
    "orthography": OrthographySettings,
    "landscapes": LandscapeSettings,
    "compute": ComputeSettings,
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
            if problem["type"] != "default_factory_not_called"
        ]
        raise UsageError(f"{path} has wrong settings:{first_offenders(problems)}") from None
