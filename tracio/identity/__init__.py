"""The matching weights, and the tools that replay, score and fit recorded visits."""
