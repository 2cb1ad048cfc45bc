"""Growable tables, and the journal that keeps them in step with esper's components."""
