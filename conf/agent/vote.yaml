# Three independent attempts; the most common answer wins.
_target_: runner.plugins.agents.vote.Vote
voter: {agent: {use: inner}}
