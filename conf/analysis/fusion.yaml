_target_: runner.plugins.analyses.fusion.SelectiveFusion
