"""What a report is about."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from tsetlinkit._assessment.scores import Spread
from tsetlinkit._assessment.validation import Validation
from tsetlinkit._rules.rules import Rules
from tsetlinkit._rules.scored import Weighting


@dataclass(frozen=True)
class Subject:
    source: str
    """The table's name, without its folder."""
    target: str
    classes: Sequence[Any]
    """Empty for a quantity."""
    n_rows: int
    readings: Sequence[tuple[str, str]]
    """Each column, and how it was read."""
    has_gaps: bool
    is_machine: bool
    rules: Rules
    """With their support. Of a large model, the main ones."""
    n_rules: int
    importance: pd.Series
    validation: Validation | None
    by_size: Mapping[int, Spread]
    warnings: Sequence[str]
    n_counted: int | None = None
    """The size of the sample on which the rules' support was counted, if not on all rows."""
    weighting: Weighting | None = None
    settings: Sequence[tuple[str, str]] = ()
    """Each flag that shaped the model or its score, and its value."""
