_target_: runner.plugins.benchmarks.draft_tasks.main
help: Ask a model for more tasks like the ones you have
