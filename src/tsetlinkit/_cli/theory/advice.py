"""The topics that advise on s and N."""

from argparse import Namespace

import pandas as pd

from tsetlinkit import theory
from tsetlinkit._base.errors import InputError, suggestion
from tsetlinkit._base.text import counted
from tsetlinkit._cli import inputs
from tsetlinkit._cli.printing import print_aligned
from tsetlinkit.theory._advice import Advice, Setting
from tsetlinkit.theory._experiment import clause_text


def advise(arguments: Namespace) -> None:
    rates = {name: getattr(arguments, name) for name in "abc"}
    _print_advice(theory.advise(**rates, confidence=arguments.confidence))


def advise_column(arguments: Namespace) -> None:
    if arguments.column == arguments.target:
        raise InputError("--column and --target are the same. Name two different columns.")
    values = {arguments.column: arguments.equals, arguments.target: arguments.positive}
    frame = inputs.read(arguments, dict.fromkeys(values, "text"), list(values))
    filled = frame.dropna()
    x = _truth(filled[arguments.column], arguments.equals, "--equals")
    y = _truth(filled[arguments.target], arguments.positive, "--positive")
    advice = theory.advise_from_data(x, y, confidence=arguments.confidence)
    n_gaps = len(frame) - len(filled)
    gaps = f" ({n_gaps:,} more {'has' if n_gaps == 1 else 'have'} an empty cell)" * bool(n_gaps)
    rows = counted(len(x), "row", ",")
    print(f"From {rows}{gaps}: a = {advice.a:.4g}, b = {advice.b:.4g}, c = {advice.c:.4g}")
    _print_advice(advice)


def _truth(cells: pd.Series, value: str | None, flag: str) -> pd.Series:
    known = cells.unique().tolist()
    if value is not None:
        if value not in known:
            raise InputError(f"{cells.name!r} is never {value!r}. {suggestion(value, known)}")
        return cells == value
    spellings = {"0": 0, "0.0": 0, "false": 0, "no": 0, "1": 1, "1.0": 1, "true": 1, "yes": 1}
    truth = cells.str.casefold().map(spellings)
    if truth.hasnans:
        raise InputError(
            f"{cells.name!r} is not Boolean. Say which value counts as true with {flag} VALUE, "
            f"such as {known[0]!r}."
        )
    return truth


def _print_advice(advice: Advice) -> None:
    (low, high), best = advice.interval, advice.best
    role = "y = 0, so use a negative clause" if advice.swap_feedback else "y = 1"
    print(f"The pattern is {clause_text(advice.outcome)}, which predicts {role}.")
    print(f"It is stable for {low:.6g} < s < {high:.6g}. The best s found at each depth:")
    rows = [
        (each.n_states, each.s, f"{each.probability:.6f}", _wait(each, advice.confidence))
        for each in advice.settings
    ]
    print_aligned([("N", "s", "in the long run", f"samples to {advice.confidence:g}"), *rows])
    setting = f"s = {best.s} and N = {best.n_states}"
    if best.n_samples is None:
        print(
            f"No setting was seen to reach {advice.confidence:g}. The likeliest in the long run is "
            f"{setting}. Lower --confidence to get a number of samples."
        )
    else:
        print(
            f"Use {setting}: one clause with feedback on every sample and no boost is the pattern "
            f"with probability {advice.confidence:g} after about "
            f"{counted(best.n_samples, 'sample', ',')}."
        )


def _wait(setting: Setting, confidence: float) -> str:
    if setting.n_samples is not None:
        return f"{setting.n_samples:,}"
    return "too many to compute" if setting.probability > confidence else "-"
