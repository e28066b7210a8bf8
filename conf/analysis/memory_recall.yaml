_target_: runner.plugins.analyses.memory_recall.MemoryRecall
