"""Small pieces that every other layer may use."""
