"""Finds what loads without complaint but is probably a mistake. It uses `scene` and below."""
