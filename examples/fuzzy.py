"""Four clauses a digit are enough when some of their conditions may fail."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from tsetlinkit import FuzzyTsetlinClassifier, TsetlinClassifier

digits = load_digits()
X, X_test, y, y_test = train_test_split(digits.images, digits.target, random_state=0)

fuzzy = FuzzyTsetlinClassifier(4, random_state=0).fit(X, y)
strict = TsetlinClassifier(4, random_state=0).fit(X, y)
print(f"Accuracy: {fuzzy.score(X_test, y_test):.3f}")
print(f"With strict clauses: {strict.score(X_test, y_test):.3f}")
print(fuzzy.explain(X_test[:1]))
