CREATE DATABASE IF NOT EXISTS {{ name }}{{ topology.on_cluster }}
