"""The writer lives in ``compute.atomic``."""

from oddrows.compute.atomic import atomic_path, check_outputs, write_text

__all__ = ["atomic_path", "check_outputs", "write_text"]
