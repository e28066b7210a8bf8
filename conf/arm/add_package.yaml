# The real ADD: the pinned pilotspace-add installs its skill, notes and CLAUDE.md in each workspace.
setup: [add_package]
prompt: add_package
