_target_: runner.cli.ui.main
help: Start MLflow's UI on the sweeps of this folder
