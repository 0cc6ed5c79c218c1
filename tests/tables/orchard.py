"""A made-up table with one column of each kind. The fruit follows from weight and colour."""

import numpy as np
import pandas as pd


def orchard(rows=150, seed=0):
    rng = np.random.default_rng(seed)
    weight, colour = rng.uniform(900, 1500, rows).round(1), rng.choice(["rosé", "green"], rows)
    return pd.DataFrame(
        {
            "row": np.arange(rows),
            "weight_g": weight,
            "sugar": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(12, 2, rows).round(2)),
            "colour": colour,
            "ripe": rng.random(rows) < 0.5,
            "picked": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 90, rows), "D"),
            "farm": "north",
            "fruit": np.where(colour == "green", "007", np.where(weight > 1200, "None", "=pear")),
        }
    )
