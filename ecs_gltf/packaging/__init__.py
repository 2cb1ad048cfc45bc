"""The hooks by which PyInstaller packages a game, with its kernels compiled."""

from pathlib import Path


def hook_folders() -> list[str]:
    """Return where the hooks are. PyInstaller finds this function by an entry point."""
    return [str(Path(__file__).parent)]
