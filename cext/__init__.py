"""The per-request work, compiled. Private: nothing here is part of the public interface."""
