_target_: runner.plugins.sandboxes.none.Unconfined
