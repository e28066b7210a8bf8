_target_: runner.plugins.gaia.scorer.GaiaScorer
