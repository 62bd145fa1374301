"""Maps a function over tasks on many workers, knowing nothing of what it does."""
