"""Light Odin beside its backbone and the baselines, on the four tasks of `nodelore compare`.

python benchmarks/odin_accuracy.py DATA [--only cora:link citeseer:classify cora:odin-strategies] [--seeds 3]
"""

import argparse
from dataclasses import asdict
from pathlib import Path

from nodelore.api.comparing import comparison_options
from nodelore.api.options import settings_for
from nodelore.report.comparison import markdown, name_of
from nodelore.storage.home import home
from nodelore.storage.runs import Run
from nodelore.tasks.walk.comparison import Comparison

# The larger graphs are whole, but read fewer tokens and pretrain on fewer links, to fit minutes on one core.
LARGE = {"embed.tokens": 128, "light_odin.encoder.links_per_node": 0.05, "light_odin.encoder.training_tokens": 32}
LARGE |= {"light_odin.encoder.tokens": 32}
BRIEF = {"light_odin.encoder.links_per_node": 0.25, "light_odin.tune.epochs": 1}
CASES = {
    **{
        f"{graph}:{task}": {"task": task, "methods": "backbone,light-odin"} | more
        for graph in ("cora", "citeseer")
        for task, more in (
            ("link", {"seeds": 1, "vary": {"light_odin.readout": [1, 0]}}),
            ("classify", {"shots": 8, "coarse": True}),
        )
    },
    "cora:link-longer": {
        "task": "link",
        "methods": "light-odin",
        "seeds": 1,
        "vary": {"light_odin.encoder.links_per_node": [0.8, 2.4]},
    },
    **{  # the paper's baselines that cost seconds; then other held-out links
        f"{graph}:link-baselines": {"task": "link", "methods": "text,bm25,smooth,sage", "seeds": 1}
        for graph in ("cora", "citeseer")
    },
    **{
        f"cora:link-{seed}": {"task": "link", "methods": "text,smooth,light-odin", "seeds": 1, "seed": seed}
        for seed in (1, 2)
    },
    **{
        f"{graph}:{task}": {"task": task, "methods": "text,bm25,smooth,light-odin", "settings": LARGE, "seeds": 1}
        for graph in ("arxiv_2023_titles", "cora_full")
        for task in ("retrieve", "rerank")
    },
    **{
        f"cora:{study}": {"task": "link", "study": study, "bfs": 600, "seeds": 1, "settings": BRIEF}
        for study in ("light-odin-positions", "light-odin-strategies")
    },
}


def compare_here(folder, task, seeds, vary=None, study=None, **options):
    """`nodelore compare`, in this process."""
    options = comparison_options(options, task, seeds, vary, study)
    settings = settings_for(str(folder / "nodes.parquet"), str(folder / "edges.parquet"), options)
    work = Comparison(Run("compare", asdict(settings), str(home() / "outputs" / f"{folder.name}-{study or task}")))
    for job in work.jobs():
        for stage in job.remaining():
            if error := job.settle(stage).error:
                raise error
    return work.finish()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="*", choices=CASES, default=CASES)
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--methods", help="other rows than the usual ones")
    parser.add_argument("--validation", action="store_true", help="show validation scores alone, to choose settings")
    asked = parser.parse_args()
    changes = {name: value for name in ("seeds", "methods") if (value := getattr(asked, name))}
    for case in asked.only:
        summary = compare_here(asked.data / case.partition(":")[0], **{"seeds": 3} | CASES[case] | changes)
        checked = {name_of(row): row.get("validation", row.get("val_accuracy")) for row in summary["results"]}
        print(f"## {case}\n\n{checked if asked.validation else markdown(summary)}", flush=True)


if __name__ == "__main__":
    main()
