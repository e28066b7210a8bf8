_target_: runner.plugins.analyses.hierarchy.ScopedWorkers
