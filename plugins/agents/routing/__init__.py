"""Hardness routing, after ruflo: a task's wording picks its model, turns and attempts."""
