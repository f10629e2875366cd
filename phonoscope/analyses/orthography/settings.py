"""The [orthography] section of phonoscope.toml."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from phonoscope.errors import nearest
from phonoscope.study.settings import Section, Seed, Several, distinct

INVENTED_CORPUS = "synthetic"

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
    names = distinct([Path(folder).name for folder in folders])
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
