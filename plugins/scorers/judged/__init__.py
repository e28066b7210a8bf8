"""Scorers that ask a model: what it is shown, the judge of one answer, and rubrics."""
