"""Training the published Tsetlin machines."""
