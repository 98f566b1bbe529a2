"""The table: one module a topic, each with a list `CASES`. `bench.table` describes a case."""
