"""The Prefect flow, its processes, its server and its deployments."""
