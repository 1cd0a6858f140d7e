"""A table model as one SELECT. The command's help imports `dialects`, so this file stays empty."""
