"""Clips, blend spaces and state machines, as read-only data, and a reference sampler."""
