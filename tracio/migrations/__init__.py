"""What reads the formats of earlier releases. Each migration runs once, and can be interrupted and run again."""
