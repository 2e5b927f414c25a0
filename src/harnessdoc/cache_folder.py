"""Where results that can be computed again are kept."""

import os
from pathlib import Path


def cache_folder() -> Path:
    """It may not exist yet, and may not be writable."""
    if chosen := os.environ.get("HARNESSDOC_CACHE_DIR"):
        return Path(chosen)
    import platformdirs

    return platformdirs.user_cache_path("harnessdoc")
