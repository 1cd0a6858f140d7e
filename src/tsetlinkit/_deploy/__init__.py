"""Taking a fitted estimator out of Python, or making it smaller."""
