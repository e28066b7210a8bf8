_target_: runner.plugins.models.scripted.Scripted
price: {input: 0, output: 0}
