_target_: runner.plugins.agents.controls.Idle
