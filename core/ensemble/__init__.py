"""Representations, the experts that learn from them, and the stacker that weighs those by their held-out scores."""
