"""Bundled extensions, imported as runner.plugins. Each has a YAML file in conf/."""
