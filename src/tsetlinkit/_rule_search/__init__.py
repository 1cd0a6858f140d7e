"""Finding the rules of a rule model: a few in `limited`, or thousands in `many`."""
