_target_: runner.plugins.analyses.evoclaw.Guarding
