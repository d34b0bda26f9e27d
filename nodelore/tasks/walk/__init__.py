"""Walking the DAG over the store, for one run or a comparison of many."""
