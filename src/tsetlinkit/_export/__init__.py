"""Writing a trained model in another language. Each target is a package that reads a `Form`."""
