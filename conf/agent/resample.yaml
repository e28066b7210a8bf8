# A guard's budget without its check: the majority of retries + 1 samples, at each step.
_target_: runner.plugins.agents.chain.Resample
solver: {}
