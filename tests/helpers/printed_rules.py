import re
from fractions import Fraction
from itertools import takewhile

import numpy as np


def holds(condition, X):
    """What a reader takes a printed condition to mean."""
    if found := re.fullmatch(r"(\w+) is (not )?missing", condition):
        return X[found[1]].isna() ^ bool(found[2])
    if found := re.fullmatch(r"(\w+) (=|!=|in|not in) \{?(.*?)\}?", condition):
        column = X[found[1]]
        return column.notna() & (column.isin(found[3].split(", ")) == (found[2] in ("=", "in")))
    if found := re.fullmatch(r"(NOT )?(\w+)", condition):
        return X[found[2]] == (not found[1])
    return X.eval(condition)


def as_read(X):
    """A generated table as a reader of the text takes it: in float64, and with flags of 0 or 1."""
    return X.assign(**X[["single", "half", "open", "flag"]].clip(0, 1).round())


def scores_from_text(text, X):
    """(rows, scores), from the printed rules of a rule model and nothing else."""
    _, *lines = text.splitlines()
    body = "\n".join(line for line in takewhile(lambda line: line[0] == " ", lines))
    filled = X.copy()
    for name, value in re.findall(r"(\w+) = ([^,\n]+)", text.partition("counts as:")[2]):
        is_text = X[name].map(type).eq(str).any()
        value = value if is_text else float({"true": 1, "false": 0}.get(value, value))
        filled[name] = X[name].where(X[name].notna(), value)
    total = 0
    for entry in re.split(r"\n(?= +(?:[-+][\d.]+  +)+\S)", "\n" + body)[1:]:
        first, *more = entry.split("\n")
        weights, rule, remarks = re.fullmatch(
            r"((?: +[-+][\d.]+(?=  ))+) +(.*?)(   .*|)", first
        ).groups()
        rule, weights = " ".join([rule, *map(str.strip, more)]), np.array(weights.split(), float)
        read = _line if rule.startswith("for each") else _rule
        total = total + read(rule, remarks, weights, X, filled)
    return total


def _line(rule, remarks, weights, X, _):
    found = re.fullmatch(r"for each (\S+) (?:\S+ )?of (\w+), from (\S+) to (\S+)", rule)
    per, low, high = map(float, found.group(1, 3, 4))
    step = float(re.search(r"in steps of ([^;]+)", remarks)[1])
    rise = np.floor((X[found[2]].astype(float).clip(low, high) - low) / step + 0.500001) * step
    empty = re.search(r"if missing: as at (\S+)", remarks)
    return np.outer(rise.fillna(float(empty[1]) - low if empty else np.nan) / per, weights)


def _rule(rule, remarks, weights, X, filled):
    if rule == "always":
        return np.tile(weights, (len(X), 1))
    if found := re.fullmatch(r"up to (\d+) may fail, (\S+) each: (.*)", rule):
        failed = sum(_failures(one, X, filled) for one in found[3].split(" AND "))[:, None]
        cost = float(Fraction(found[2])) * (weights if "/" in found[2] else 1)
        return (weights + failed * cost) * (failed <= int(found[1]))
    part, shares = 1.0, dict(re.findall(r"(\w+) ([\d.]+)%", remarks.partition("if missing")[2]))
    for condition in rule.split(" AND "):
        met = _failures(condition, X, filled) == 0
        for name in shares.keys() & set(condition.split()):
            met = np.where(X[name].isna(), float(shares[name]) / 100, met)
        part = part * met
    return np.outer(part, weights)


def _failures(condition, X, filled):
    if found := re.fullmatch(r"(?:(.+) < )?(\w+) (<=|>|!=) (.+)", condition):
        lower, name, sign, others = found.groups()
        lists = [(f"{name} > ", lower or ""), (f"{name} {sign} ", others)]
        tests = [lead + one for lead, own in lists for one in own.strip("{}").split(", ") if one]
    else:
        tests = [condition]
    counted = (re.fullmatch(r"(.*?)(?: \(x(\d+)\))?", test).groups(1) for test in tests)
    return sum(
        int(n) * ~holds(one, X if "missing" in one else filled).to_numpy() for one, n in counted
    )
