"""Run folders: atomic writes, the journal and the lock."""
