"""Where config lives."""

from pathlib import Path

BUNDLED = (Path(__file__).parent / "conf").resolve()


def conf_folders() -> list[Path]:
    """The working directory's `conf/`, which overlays the bundled one, then that."""
    own = Path("conf").resolve()
    return [own, BUNDLED] if own.is_dir() and own != BUNDLED else [BUNDLED]


def in_conf(name: str) -> Path | None:
    return next((folder / name for folder in conf_folders() if (folder / name).exists()), None)
