_target_: runner.plugins.workloads.analysis.Builds
