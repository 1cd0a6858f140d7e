import re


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
