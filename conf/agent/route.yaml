# Each task goes to one tier, by its predicted hardness. `gaia train-router` writes the weights.
_target_: runner.plugins.agents.routing.agent.Route
easy: {model: {use: haiku}, agent: {use: tool_loop, max_turns: 4}}
medium: {model: {use: sonnet}, agent: {use: tool_loop, max_turns: 8}}
hard: {model: {use: sonnet}, agent: {use: vote, voter: {agent: {use: tool_loop, max_turns: 12}}}}
