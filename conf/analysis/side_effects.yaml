_target_: runner.plugins.analyses.side_effects.SideEffects
sandbox: ${sandbox}
