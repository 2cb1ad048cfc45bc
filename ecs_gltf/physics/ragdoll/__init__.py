"""Ragdolls, which hand bones to physics and take them back. They use the core, and never an engine."""
