# An instructor without tools directs a solver with them, one instruction a round.
_target_: runner.plugins.agents.role_play.RolePlay
solver: {agent: {use: inner}}
