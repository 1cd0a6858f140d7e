"""One way to time every library: `measure(Job(...))` runs `worker` in that library's environment.

The peers' environments import `jobs`, `data`, `libraries` and `worker`, so at the top those import
nothing but NumPy.
"""
