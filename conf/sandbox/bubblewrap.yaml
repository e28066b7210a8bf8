_target_: runner.plugins.sandboxes.bubblewrap.Bubblewrap
