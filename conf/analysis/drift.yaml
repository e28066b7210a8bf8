_target_: runner.plugins.analyses.drift.Drift
