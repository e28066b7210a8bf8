_target_: runner.plugins.analyses.skillcard.CardsWorth
