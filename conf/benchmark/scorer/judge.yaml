_target_: runner.plugins.scorers.judged.judge.Judge
model: {use: sonnet}
