_target_: runner.plugins.analyses.criteria.Criteria
