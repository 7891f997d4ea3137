"""Settings, and the control document that all hosts share."""
