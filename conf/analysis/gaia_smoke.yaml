_target_: runner.plugins.gaia.smoke.Smoke
