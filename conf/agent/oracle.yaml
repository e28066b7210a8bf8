_target_: runner.plugins.agents.controls.Oracle
