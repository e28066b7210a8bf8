_target_: runner.plugins.scorers.chain.ChainSteps
