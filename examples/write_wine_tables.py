"""Write scikit-learn's wine data as two CSV files: one to learn from, and new wines to predict."""

import sys
from pathlib import Path

from sklearn.datasets import load_wine

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
wine = load_wine(as_frame=True)
table = wine.data.assign(cultivar=wine.target.map(dict(enumerate("ABC"))))
new = table.iloc[::30]
table.drop(new.index).to_csv(folder / "wine.csv", index=False)
new.drop(columns="cultivar").to_csv(folder / "new.csv", index=False)
