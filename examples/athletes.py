"""An athlete's height from age, weight and sport, by least absolute error.

python examples/athletes.py [athletes.csv]    # columns: age, height (m), weight (kg), sport
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import polars as pl

import gradfit as gf
from gradfit.files import open_table

if len(sys.argv) > 1:
    athletes = open_table(sys.argv[1]).read(["age", "height", "weight", "sport"]).drop_nulls()
else:
    print("No file was given, so the data are simulated.")
    random = np.random.default_rng(0)
    sport = random.integers(3, size=1500)
    weight = random.normal(np.array([68, 88, 76])[sport], 12)
    height = 1.4 + 0.005 * weight + np.array([0, 0.08, -0.05])[sport] + random.laplace(0, 0.04, 1500)
    names = np.array(["athletics", "basketball", "judo"])[sport]
    athletes = pl.DataFrame(
        {"age": random.integers(18, 38, 1500), "height": height, "weight": weight, "sport": names}
    )

# With one column the cost is a surface over slope and intercept. Standardising makes it round.
x = ((athletes["weight"] - athletes["weight"].mean()) / athletes["weight"].std()).to_numpy()
y = athletes["height"].to_numpy()
descent = gf.gradient_descent(x, y, loss="absolute", init="zeros", learning_rate=0.05, max_iter=100, tol=0)
print(f"Mean absolute error at zero: {descent.history.cost[0]:.3f} m")
print(f"After {descent.n_iter} steps on weight alone: {descent.history.cost[-1]:.3f} m")

# The median minimises the same cost, and is solved exactly.
model = gf.QuantileRegressor(formula="height ~ age + weight + sport").fit(athletes)
print(f"With age and sport too: {model.evaluate(athletes)['mae']:.3f} m")
for name in ("judo", "basketball"):
    (predicted,) = model.predict({"age": 24, "weight": 90, "sport": name})
    print(f"A {name} player of 24 years and 90 kg: {predicted:.2f} m")

figure = plt.figure(figsize=(11, 4.5), layout="constrained")
gf.plot.cost_surface(x, y, descent, loss="absolute", ax=figure.add_subplot(121, projection="3d"))
gf.plot.fit(model, athletes, x="weight", ax=figure.add_subplot(122))
figure.savefig("athletes.png")
print("Drew athletes.png")
