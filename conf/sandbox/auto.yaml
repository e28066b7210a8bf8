_target_: runner.plugins.sandboxes.auto.Auto
