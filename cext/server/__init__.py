"""The public port: HTTP, the pipeline that runs the stages, and the answer."""
