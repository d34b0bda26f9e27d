"""The DAG as plain data, with one module for each stage."""
