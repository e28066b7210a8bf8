_target_: runner.plugins.scorers.python_tests.PythonTests
