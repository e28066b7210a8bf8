_target_: runner.plugins.analyses.evoclaw.GuardedChains
