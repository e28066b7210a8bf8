_target_: runner.cli.report.main
help: Write report.html and the other result files of a stored sweep
