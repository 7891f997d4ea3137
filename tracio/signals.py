"""What a client can send: the signals with their types and tiers, the probes, and the fields of context."""

from tracio._core.signals.table import CONTEXT, PROBES, SIGNALS, Asked, Probe, Rule, Signal, Tier, Type

__all__ = ["CONTEXT", "PROBES", "SIGNALS", "Asked", "Probe", "Rule", "Signal", "Tier", "Type"]
