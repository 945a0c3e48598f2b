"""The record of a learner: how to make it, and what its scores are keyed by."""

import hashlib
import inspect
import re
import sysconfig
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType
from typing import Any

lazy from sklearn.base import clone, is_regressor

from metasight.errors import InputError
from metasight.metrics import CLASSIFICATION, REGRESSION
lazy from metasight.learners.regressors import on_standard_target

# Part of every score's key: raise it when the encoding, folds or metrics of plain tables change.
PROTOCOL = 1


@dataclass(frozen=True)
class Learner:
    """An estimator, by its import `path` and `settings` or as an `instance`.

    `probe` names the stand-in in `measures/probe/` whose score is the advisor's first guess.
    `with_probabilities` is the path of a subclass that adds them and changes nothing else; the
    learner is then still ranked by its margins. A `native` one takes categories and gaps as they
    are. `listed_for` is the task in whose portfolio it stands.
    """

    title: str
    path: str
    settings: dict[str, Any] = field(default_factory=dict)
    probe: str | None = None
    with_probabilities: str | None = None
    native: bool = False
    listed_for: str | None = None
    instance: Any = None

    @property
    def task(self) -> str:
        return self.listed_for or (
            REGRESSION if is_regressor(self.estimator(0)) else CLASSIFICATION
        )

    @property
    def definition(self) -> str:
        """What a stored score is keyed by, beside the table and the seed."""
        settings = ",".join(f"{name}={value!r}" for name, value in sorted(self.settings.items()))
        if not self.listed_for:
            # A user's estimator can change behind its import path.
            settings = _digest(self.estimator(0))
        return f"{self.path}({settings})@{PROTOCOL}"

    def estimator(self, seed: int) -> Any:
        made = self._made(seed)
        return on_standard_target(made) if self.listed_for == REGRESSION else made

    def _made(self, seed: int) -> Any:
        if self.instance is not None:
            return seeded(self.instance, seed)
        path = self.with_probabilities or self.path
        module, _, attribute = path.replace(":", ".").rpartition(".")
        try:
            found = getattr(import_module(module), attribute)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"Cannot import the learner {self.path!r}: {error}.") from None
        # Checked before anything is called: a saved model can name any import path.
        if not is_estimator(found):
            raise InputError(
                f"{self.path!r} is not a scikit-learn estimator. Name its class, or a variable "
                "that holds one with your settings."
            )
        try:
            return seeded(found(**self.settings) if isinstance(found, type) else found, seed)
        except TypeError as error:
            raise InputError(
                f"{self.path!r} cannot be made ({error}). Name a variable that holds one instead."
            ) from None


def seeded(estimator: Any, seed: int) -> Any:
    """An unfitted copy in which every `random_state` that was left open is `seed`."""

    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(unseeded, seed))


def _digest(estimator: Any) -> str:
    """Of its settings and code. Any edit to the user's modules that define its parts counts."""
    settings = sorted(estimator.get_params().items())
    text = re.sub(r" at 0x[0-9a-fA-F]+", "", repr([estimator, *settings]))
    parts = [estimator, *(value for _, value in settings)]
    owners = [owner for part in parts for owner in (part, *type(part).__mro__)]
    own = [] if type(estimator).__module__.startswith("sklearn.") else [type(estimator)]
    sources: list[Any] = [*own, *dict.fromkeys(filter(_is_users, map(inspect.getmodule, owners)))]
    for source in sources:
        with suppress(OSError, TypeError):
            text += inspect.getsource(source)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _is_users(module: ModuleType | None) -> bool:
    installed = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    file = getattr(module, "__file__", None)
    return file is not None and not file.startswith(installed)


def is_estimator(found: Any) -> bool:
    return hasattr(found, "fit") and hasattr(found, "get_params")
