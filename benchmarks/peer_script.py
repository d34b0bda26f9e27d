"""The peer: what users write today. MiniLM vectors, then a two-layer PyG GCN.

python benchmarks/peer_script.py DATA/cora
"""

import json
import sys
from pathlib import Path

import pandas as pd
import torch
import torch.nn.functional as F
from sentence_transformers import SentenceTransformer
from torch_geometric.nn import GCNConv
from torch_geometric.utils import to_undirected


class GCN(torch.nn.Module):
    def __init__(self, width, classes):
        super().__init__()
        self.first = GCNConv(width, 256, cached=True)
        self.second = GCNConv(256, classes, cached=True)

    def forward(self, x, edge_index):
        x = F.dropout(self.first(x, edge_index).relu(), 0.5, self.training)
        return self.second(x, edge_index)


def main(folder):
    torch.manual_seed(0)
    nodes, edges = pd.read_parquet(folder / "nodes.parquet"), pd.read_parquet(folder / "edges.parquet")
    row = pd.Series(range(len(nodes)), index=nodes["id"])
    edge_index = to_undirected(
        torch.tensor(row[edges["source"].tolist() + edges["target"].tolist()].values).view(2, -1)
    )
    y = torch.tensor(pd.factorize(nodes["label"])[0])
    train, val, test = (torch.tensor((nodes["split"] == part).values) for part in ("train", "val", "test"))

    encoder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    x = torch.tensor(encoder.encode(nodes["text"].tolist()))

    model = GCN(x.shape[1], int(y.max()) + 1)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-5)
    best = {"val_accuracy": 0.0}
    for _ in range(200):
        model.train()
        optimizer.zero_grad()
        F.cross_entropy(model(x, edge_index)[train], y[train]).backward()
        optimizer.step()
        model.eval()
        with torch.no_grad():
            right = (model(x, edge_index).argmax(1) == y).float()
        if right[val].mean() > best["val_accuracy"]:
            best = {"val_accuracy": right[val].mean().item(), "accuracy": right[test].mean().item()}
    print(json.dumps(best))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
