_target_: runner.plugins.scorers.text.Exact
