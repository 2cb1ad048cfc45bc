"""Finds what loads without complaint, but is unlikely to be what the artist meant."""
