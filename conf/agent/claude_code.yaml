# The real Claude Code; agent.command gives its path. docs/coding-agents.md lists the settings.
_target_: runner.plugins.agents.claude_code.agent.ClaudeCode
