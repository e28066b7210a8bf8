_target_: runner.plugins.tools.python.Python
