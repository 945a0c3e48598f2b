"""The options that settle what a reader would otherwise guess."""

from collections.abc import Collection
from dataclasses import dataclass

from metasight.errors import InputError, listing

SEPARATORS = {"comma": ",", "tab": "\t", "semicolon": ";", "pipe": "|", "space": " "}


@dataclass
class Overrides:
    """None means guess. `read_frame` documents each field."""

    sep: str | None = None
    quote: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    skip_footer: int | None = None
    sheet: str | int | None = None
    day_first: bool | None = None
    missing: Collection[str] = ()
    text: Collection[str] = ()

    def __post_init__(self) -> None:
        if self.sep is not None:
            self.sep = {**SEPARATORS, "\\t": "\t"}.get(self.sep.lower(), self.sep)
            if len(self.sep) != 1 or not self.sep.isascii() or self.sep in "\r\n\0\"'\\":
                raise InputError(
                    f"sep must be one character or one of {', '.join(SEPARATORS)}, "
                    f"not {self.sep!r}."
                )
        if self.quote not in (None, '"', "'", "none"):
            raise InputError(f"quote must be \", ' or none, not {self.quote!r}.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if not isinstance(self.header, bool | None):
            raise InputError(
                f"header must be True or False, not {self.header!r}. "
                "Use skip_rows to say where the table starts."
            )
        for name, count in (("skip_rows", self.skip_rows), ("skip_footer", self.skip_footer)):
            if count is not None and (not isinstance(count, int) or count < 0):
                raise InputError(f"{name} must be a whole number, 0 or more, not {count!r}.")
        self.missing, self.text = _words(self.missing), _words(self.text)

    def notes_on_unused(self, format: str, *used: str) -> list[str]:
        given = [n for n, value in vars(self).items() if value not in (None, ()) and n not in used]
        return [f"Ignored {listing(given)}: {format} declares its own structure."] if given else []


def _words(given: Collection[str] | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(str(word) for word in given or ())
