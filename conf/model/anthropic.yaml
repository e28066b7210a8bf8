# Any model behind the Messages API: give its id as model.name. docs/models.md lists the settings.
_target_: runner.plugins.models.anthropic.Anthropic
tiers:
  weak: {name: claude-haiku-5-5}
  top: {name: claude-opus-5-5}
