"""One module for each stage, with the DAG that they form and the walk over it."""
