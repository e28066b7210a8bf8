_target_: runner.plugins.scorers.judged.rubric_grade.main
help: Grade an answer, or stored trials, against a weighted rubric
