"""One pool of clauses answers three questions about each digit."""

import pandas as pd
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from tsetlinkit import CoalescedTsetlinClassifier

digits = load_digits()
value = pd.Series(digits.target)
labels = pd.DataFrame(
    {"even": value % 2 == 0, "large": value > 4, "loop": value.isin([0, 6, 8, 9])}
)
X, X_test, y, y_test = train_test_split(digits.images, labels, random_state=0)

model = CoalescedTsetlinClassifier(400, n_epochs=15, random_state=0).fit(X, y)
print(f"Accuracy: {model.score(X_test, y_test):.3f} with all three labels right")
print(model.rules(X_test, y_test).top(3))
