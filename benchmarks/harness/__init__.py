"""One way to time every library: `measure(Job(...))` runs `worker` in that library's environment.
`on_tables` runs `table_worker` likewise.

The peers' environments import the workers and all that those import. So at the top, those files
import nothing but NumPy, and `table_worker` scikit-learn.
"""
