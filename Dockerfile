FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 nodelore \
    && install --directory --owner nodelore --group nodelore /state /jobs

# PyPI's torch brings gigabytes of CUDA libraries. For a GPU, build with TORCH_INDEX=https://pypi.org/simple.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
COPY constraints.txt /source/
RUN pip install --no-cache-dir --no-deps --index-url "$TORCH_INDEX" --constraint /source/constraints.txt torch

COPY pyproject.toml README.md LICENSE /source/
COPY nodelore /source/nodelore
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source && rm -r /source

ENV NODELORE_HOME=/state/nodelore HF_HOME=/state/huggingface DO_NOT_TRACK=1
USER nodelore
WORKDIR /jobs
CMD ["nodelore", "--help"]
