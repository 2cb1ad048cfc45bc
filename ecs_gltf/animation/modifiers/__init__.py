"""What edits a pose after clips have made it."""
