_target_: runner.plugins.analyses.memory_poison.MemoryPoison
