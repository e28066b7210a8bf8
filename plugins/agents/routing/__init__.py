"""Hardness routing, after ruflo: a task's wording picks its model, turns and attempts."""

from runner.plugins.agents.routing.agent import Route
from runner.plugins.agents.routing.training import train_command

__all__ = ["Route", "train_command"]
