"""Why one file is left out while the run goes on."""

from phonoscope.errors import PhonoscopeError


class UnusableAudioError(PhonoscopeError):
    """The message says why, without naming the file."""


class UnusableLabelsError(PhonoscopeError):
    """The message says why, and names the label file."""


def unreadable(why: str) -> UnusableAudioError:
    return UnusableAudioError(f"unreadable: {why.rstrip('.')}; copy it again or export it as WAV")


def cut_short(evidence: str) -> UnusableAudioError:
    return UnusableAudioError(f"cut short: {evidence}; copy it again")
