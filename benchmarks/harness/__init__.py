"""One way to time every library: `measure(Job(...))` runs `worker` in that library's environment.
`on_tables` runs `table_worker` likewise.

The peers' environments import `jobs`, `data`, `libraries`, `learners` and the workers, so at the
top those import nothing but NumPy, and `table_worker` scikit-learn.
"""
