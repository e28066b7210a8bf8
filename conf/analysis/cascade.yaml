_target_: runner.plugins.analyses.cascade.CascadeSaving
