_target_: runner.plugins.sandboxes.landlock.Landlock
