"""The `split` stage: training, validation and test labels, as separate files so that a stage gets only its own."""

import polars as pl

from nodelore.configs.settings import SplitSettings
from nodelore.errors import InputError
from nodelore.graph.randomness import node_keys, uniform
from nodelore.tasks.stage import Output, Work

LABELLED, SPLIT, DRAW = pl.col("label").is_not_null(), pl.col("split"), pl.col("draw")


def run(work: Work, settings: SplitSettings, names: tuple[str, ...], seed: int, delivering: bool) -> Output:
    table = work["labels"].with_row_index("row")
    unit = pl.select(pl.coalesce("group:" + table["group"], work["nodes"]["id"])).to_series()
    table = table.with_columns(draw=uniform(node_keys(unit), seed, "split"))
    given = table["split"].count() > 0
    table = _complete(table, settings) if given else _draw(table, settings)
    if settings.shots:
        table = _few_shots(table, settings.shots, given)

    usable = table.filter(LABELLED & SPLIT.is_not_null())
    parts = {part: usable.filter(part == SPLIT) for part in ("train", "val", "test")}
    # A drawn test part only measures: the delivered model learns from it too. A given one is never learned from.
    every_label = delivering and not given and not settings.shots
    parts["final"] = usable if every_label else usable.filter(SPLIT != "test")
    # The measured model must not know even the name of a class that only test nodes have, so those come last.
    first = sorted({*parts["train"]["label"], *parts["val"]["label"], *names})
    classes = first + sorted(set(parts["final"]["label"]) - set(first))
    if (classes and len(first) < 2) or (len(parts["final"]) and parts["train"].is_empty()):
        raise InputError(
            f"There is {min(len(first), 1)} class to train on, and learning needs two. "
            "Label more nodes, name more --classes, or check the split and --bfs."
        )

    files = {f"{part}.parquet": rows.select("row", "label") for part, rows in parts.items() if len(rows)}
    files["parts.parquet"] = table.select("split")
    if classes:
        files["classes.parquet"] = pl.DataFrame({"class": classes})
        files["first_classes.parquet"] = pl.DataFrame({"class": first})
    facts = {"classes": len(classes), "given": given, "every_label": every_label}
    facts |= {part: len(rows) for part, rows in parts.items()}
    return Output(files, facts, _notes(table.with_columns(work["texts"]["text"]), given, classes, settings))


def _complete(table: pl.DataFrame, settings: SplitSettings) -> pl.DataFrame:
    """A given split is obeyed. If it has no validation labels, they are drawn from its training part."""
    if settings.shots or table.filter(LABELLED & (SPLIT == "val")).height:
        return table
    drawn = LABELLED & (SPLIT == "train") & (settings.val / (1 - settings.test) > DRAW)
    return _keep_an_example(table.with_columns(split=pl.when(drawn).then(pl.lit("val")).otherwise(SPLIT)), ["val"])


def _draw(table: pl.DataFrame, settings: SplitSettings) -> pl.DataFrame:
    """By each id's hash; by its group's; or the newest last. Ties in time, and groups, stay on one side."""
    place, movable = DRAW, ["val", "test"]
    if table["time"].count() or table["group"].count():
        order, movable = DRAW, []
        if table["time"].count():
            newest = pl.when(pl.col("group").is_null()).then("time").otherwise(pl.col("time").max().over("group"))
            order = -newest
        order = pl.when(LABELLED).then(order)
        # Each tie goes where its middle falls, but the first is always tested and the last always trained on.
        place = (order.rank("average") - 0.5) / order.count()
        place = pl.when(order == order.max()).then(1.0).when(order == order.min()).then(0.0).otherwise(place)
    part = (
        pl.when(~LABELLED)
        .then(None)
        .when(place < settings.test)
        .then(pl.lit("test"))
        .when(place < settings.test + settings.val)
        .then(pl.lit("val"))
        .otherwise(pl.lit("train"))
    )
    return _keep_an_example(table.with_columns(split=part), movable)


def _keep_an_example(table: pl.DataFrame, movable: list[str]) -> pl.DataFrame:
    """Give a class that has no training example one from the `movable` parts."""
    candidate = pl.when(LABELLED & SPLIT.is_in(pl.Series(movable, dtype=pl.String).implode())).then(DRAW)
    moved = ~(SPLIT == "train").any().over("label") & (candidate == candidate.max().over("label"))
    return table.with_columns(split=pl.when(moved).then(pl.lit("train")).otherwise(SPLIT))


def _few_shots(table: pl.DataFrame, shots: int, given: bool) -> pl.DataFrame:
    """K labels a class to train and K to validate. A given or deliberate test part stays; otherwise it is the rest."""
    keep_test = given or table["time"].count() or table["group"].count()
    pool = LABELLED & (SPLIT.is_in(["train", "val"]) if keep_test else pl.lit(True))
    preference = DRAW + (SPLIT.eq_missing("val") & given).cast(pl.Float64)  # a given validation node is trained on last
    rank = pl.when(pool).then(preference).rank("ordinal").over("label")
    from_end = pool.sum().over("label") - rank
    part = (
        pl.when(~pool.fill_null(False))
        .then(SPLIT)
        .when(rank <= shots)
        .then(pl.lit("train"))
        .when(from_end < shots if given else rank <= 2 * shots)
        .then(pl.lit("val"))
        .otherwise(None if keep_test else pl.lit("test"))
    )
    return table.with_columns(split=part)


def _notes(table: pl.DataFrame, given: bool, classes: list[str], settings: SplitSettings) -> list[str]:
    if not classes:
        return [
            "There are no labels to learn from, so nothing is classified. Add some, or name classes with --classes."
        ]
    notes, labelled = [], table.filter(LABELLED)
    if not settings.shots and (unused := labelled["split"].null_count()):
        notes.append(f"{unused:,} labelled nodes have no split value, so they are neither learned from nor tested.")
    tested = (labelled["split"] == "test").sum() / max(len(labelled), 1)
    column = "--time" if table["time"].count() else "--group" if table["group"].count() else None
    if column and not settings.test / 2 <= tested <= settings.test * 2:
        notes.append(f"So many nodes share a {column} value that {tested:.0%} are tested, not {settings.test:.0%}.")
    if column == "--time" and (undated := labelled["time"].null_count()):
        notes.append(f"{undated:,} labelled nodes have no time, and are trained on.")
    trained = labelled.filter(SPLIT == "train")
    counts = dict(trained["label"].value_counts().iter_rows())
    if len(trained) and (rare := [name for name in classes if counts.get(name, 0) < 2]):
        notes.append(f"{len(rare):,} classes have at most one training example, such as {rare[0]!r}.")
    twins = labelled.filter((SPLIT == "test") & (pl.col("text") != "")).join(trained, on="text", how="semi")
    if len(twins) and not given:  # `ingest` counts them for a given split
        notes.append(f"{len(twins):,} test nodes have the same text as a training node, which flatters the score.")
    return notes
