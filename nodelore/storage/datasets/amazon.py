"""The two graphs of Amazon products: TAPE's subset of ogbn-products, and CS-TAG's Ele-Photo."""

import html
import re

import numpy as np
import polars as pl

from nodelore.storage.datasets.benchmark import Benchmark, ids_or_numbers, links_by_row, stored_split
from nodelore.storage.datasets.classes import PRODUCTS
from nodelore.storage.datasets.folder import Folder
from nodelore.storage.datasets.inert import read_graph_file


def load_products(folder: Folder, run: int) -> Benchmark:
    products = folder.table("ogbn-products_subset.csv")
    graph = read_graph_file(folder.read("ogbn-products_subset.pt"))
    masks = (graph[f"{part}_mask"] for part in ("train", "val", "test"))
    nodes = pl.DataFrame(
        {
            "id": ids_or_numbers(products, "uid"),
            "text": [_product_text(*product) for product in products.select("title", "content").iter_rows()],
            "label": pl.Series(PRODUCTS).gather(graph["y"].ravel()),
            "split": stored_split(products.height, *masks),
        }
    )
    sparse = graph["adj_t"].state["storage"].state
    rows = sparse.get("_row")
    if rows is None:
        rows = np.repeat(np.arange(products.height), np.diff(sparse["_rowptr"]))
    return Benchmark(nodes, links_by_row(nodes["id"], sparse["_col"], rows))  # the matrix is transposed


def load_photo(folder: Folder, run: int) -> Benchmark:
    products = folder.table("Photo.csv").with_row_index("row")
    year, labelled = pl.col("year").cast(pl.Float64), pl.col("label").cast(pl.Float64) >= 0
    part = pl.when(year < 2015).then(pl.lit("train")).when(year == 2015).then(pl.lit("val"))
    nodes = products.select(
        id=pl.col("row").cast(pl.String),
        text="text",
        label=pl.when(labelled).then("category"),
        split=pl.when(labelled).then(part.when(year > 2015).then(pl.lit("test"))),
        year=year,
    )
    links = products.select(source="row", target=pl.col("neighbour").str.extract_all(r"\d+")).explode("target")
    return Benchmark(nodes, links.drop_nulls())


def _product_text(title: str | None, content: str | None) -> str:
    """TAPE's wording without its markup. The file spells a missing title `NA`, and a missing description `None`."""
    fields = {"Product": title if title != "NA" else None, "Description": content if content != "None" else None}
    text = "; ".join(f"{key}: {value}" for key, value in fields.items() if value)
    return " ".join(html.unescape(re.sub(r"</?[a-zA-Z][^<>]*>", " ", text)).split())
