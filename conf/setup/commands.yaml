# Argument vectors under `run`, and the pinned pip `packages` that they need.
_target_: runner.plugins.setups.commands.Commands
