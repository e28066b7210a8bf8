_target_: runner.plugins.workloads.scorer.Build
