_target_: runner.plugins.scorers.facts.Facts
