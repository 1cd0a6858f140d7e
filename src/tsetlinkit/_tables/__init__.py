"""Tables in files: reading them as people save them, and writing CSV. Start at read.py."""
