"""Corn yield from water and fertiliser: the direct solution beside gradient descent, then a curve.

python examples/corn.py [corn.tsv]    # columns: yield, N and P (fertiliser); or corn, rain7 and temp7 (July)
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import polars as pl

import gradfit as gf
from gradfit.files import open_table

if len(sys.argv) > 1:
    fields = open_table(sys.argv[1]).read()
    if "crop" in fields.columns:
        fields = fields.filter(crop="corn")
    target, first, second = ("yield", "N", "P") if "N" in fields.columns else ("corn", "rain7", "temp7")
else:
    print("No file was given, so the data are simulated.")
    random = np.random.default_rng(0)
    water, fertiliser = random.uniform(200, 800, 300), random.uniform(0, 250, 300)
    crop = 11 - 3e-5 * (water - 620) ** 2 - 5e-5 * (fertiliser - 200) ** 2 + random.normal(0, 0.5, 300)
    fields = pl.DataFrame({"yield": crop, "water": water, "fertiliser": fertiliser})
    target, first, second = fields.columns

straight = f"{target} ~ {first} + {second}"
direct = gf.LinearRegression(formula=straight, solver="direct", missing="drop").fit(fields)
descent = gf.LinearRegression(formula=straight, solver="gd", missing="drop").fit(fields)
print(f"Direct solution:  {direct.equation()}")
print(f"Gradient descent: {descent.equation()}  ({descent.n_iter_} steps)")

# Each further litre or kilogram helps less than the last, which no straight line can show.
curved = gf.LinearRegression(formula=f"{target} ~ poly({first}, 2) + poly({second}, 2)", missing="drop").fit(
    fields
)
print(f"R²: {direct.score(fields):.3f} straight, {curved.score(fields):.3f} curved")

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(13, 4), layout="constrained")
gf.plot.history(descent, ax=left)
gf.plot.fit(direct, fields, x=first, ax=middle)
gf.plot.fit(curved, fields, x=first, ax=right)
figure.savefig("corn.png")
print("Drew corn.png")
