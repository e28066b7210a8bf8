# Each step is given only the state that the step before it left.
_target_: runner.plugins.agents.chain.Chain
solver: {}
