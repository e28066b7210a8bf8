_target_: runner.plugins.scorers.judged.rubric.RubricScorer
model: {use: sonnet}
