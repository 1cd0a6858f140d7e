"""Why a model gave a row its score, and what would change it."""
