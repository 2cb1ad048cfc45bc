"""Readers of what artists type into custom properties."""
