_target_: runner.plugins.gaia.command.main
help: Submit, verify and rank GAIA runs, and train the router
