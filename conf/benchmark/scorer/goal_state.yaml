_target_: runner.plugins.scorers.goal_state.GoalState
