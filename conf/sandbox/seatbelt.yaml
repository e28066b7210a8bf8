_target_: runner.plugins.sandboxes.seatbelt.Seatbelt
