# Any program, as in 'agent.command=python my_agent.py'. docs/extending.md says what it reads and prints.
_target_: runner.plugins.agents.command.Program
