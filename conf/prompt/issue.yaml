# For an issue in a repository. Every arm is told this much.
use: plain
before: >-
  Resolve this issue in the repository in your working directory.
  Change only what the fix needs, and add no top-level files or documentation.
