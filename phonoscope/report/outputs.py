"""The files that one step owns under report/."""

from dataclasses import dataclass, field
from pathlib import Path

from ..pipeline.job import Job
from ..storage.files import read_record, write_bytes, write_record
from ..storage.keys import bytes_hash, file_hash


@dataclass
class Outputs:
    """Remembers what each file was made from, so that it is rewritten or removed only when due."""

    job: Job
    ledger: Path
    made: dict[str, list[str]]  # path: [key, hash]
    _wanted: set[str] = field(default_factory=set)

    @classmethod
    def open(cls, job: Job) -> "Outputs":
        ledger = job.study.report / f".{job.step.name}.json"
        return cls(job, ledger, read_record(ledger) or {})

    def reuse(self, path: Path, key: str) -> bool:
        relative = self.job.study.relative(path)
        if relative not in self.made or self.made[relative][0] != key or not self._is_ours(path):
            return False
        self._wanted.add(relative)
        self.job.keep(path)
        return True

    def write(self, path: Path, key: str, data: bytes, editable: bool = False) -> None:
        """An `editable` file is one that users may correct in place; their version is kept."""
        if editable and path.exists() and not self._is_ours(path):
            edited = path.rename(path.with_stem(f"{path.stem}.edited-{file_hash(path)[:6]}"))
            self.job.announce(f"Your changes to {path} are kept as {edited.name}.")
        write_bytes(path, data)
        relative = self.job.study.relative(path)
        self.made[relative] = [key, bytes_hash(data)]
        self._wanted.add(relative)
        self.job.receipt.files.pop(relative, None)
        self.job.keep(path)

    def close(self) -> None:
        """Remove the files that are no longer made, unless a user has edited them."""
        for relative in set(self.made) - self._wanted:
            path = self.job.study.root / relative
            if path.resolve().is_relative_to(self.job.study.report.resolve()) and self._is_ours(
                path
            ):
                path.unlink()
            del self.made[relative]
        if self.made or self.ledger.exists():
            write_record(self.ledger, self.made)

    def _is_ours(self, path: Path) -> bool:
        _, written = self.made.get(self.job.study.relative(path), (None, None))
        return path.is_file() and file_hash(path) == written
