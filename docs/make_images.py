"""Draws docs/images from simulated data: python docs/make_images.py"""

import io
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import gradfit as gf

FOLDER = Path(__file__).parent / "images"


def save(name, *draw, depth=()):
    """Each of `draw` takes an axes. Those at the positions in `depth` get a 3-D one."""
    figure = Figure(figsize=(6.4, 3.8) if len(draw) == 1 else (4.8 * len(draw), 3.8), layout="constrained")
    for at, each in enumerate(draw):
        each(figure.add_subplot(1, len(draw), at + 1, projection="3d" if at in depth else None))
    picture = io.BytesIO()
    figure.savefig(picture, dpi=100)
    palette = Image.open(picture).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE, kmeans=3)
    palette.save(FOLDER / f"{name}.png", optimize=True)


def homes():
    random = np.random.default_rng(0)
    area, age = random.uniform(40, 200, 300), random.uniform(0, 80, 300)
    town = random.choice(["east", "north", "west"], 300)
    price = 60 + 2 * area - 0.5 * age + 40 * (town == "west") + random.normal(0, 25, 300)
    table = {"price": price, "area": area, "age": age, "town": town}
    line = gf.LinearRegression(formula="price ~ area").fit(table)
    model = gf.LinearRegression(formula="price ~ area + age + town").fit(table)
    lasso = gf.Lasso("cv", formula="price ~ area + age + town").fit(table)
    labels = gf.LogisticRegression(formula="town ~ price + area + age").fit(table)
    save("fit", lambda ax: gf.plot.fit(line, table, ax=ax).set_title("simulated homes", fontsize="medium"))
    save(
        "checks",
        lambda ax: gf.plot.residuals(model, table, ax=ax),
        lambda ax: gf.plot.coefficients(model, ax=ax),
    )
    save(
        "choices",
        lambda ax: gf.plot.path(lasso, table, ax=ax),
        lambda ax: gf.plot.confusion(labels, table, ax=ax),
    )


def learning():
    random = np.random.default_rng(0)
    x = random.uniform(0, 3, 40)
    y = 2 + 1.5 * x + random.normal(0, 0.4, 40)

    def descent(rate):
        return gf.gradient_descent(x, y, learning_rate=rate, init=([3.0], 7.0), max_iter=100, tol=0)

    def misses(ax):
        ax.vlines(x, y, 1 + x, color="#999999", label="errors")
        ax.plot(x, y, "o", color="#2a6fb0", markersize=4, label="rows")
        ax.axline((0, 1), slope=1, color="#d9590b", label="the guess y = 1 + x")
        ax.set(xlabel="x", ylabel="y")
        ax.legend(fontsize="small")

    def surface(ax):
        gf.plot.cost_surface(x, y, descent(0.1), ax=ax)

    def rates(ax):
        for rate in (0.01, 0.1, 0.45):
            gf.plot.history(descent(rate), label=f"rate {rate}", ax=ax)

    save("errors", misses)
    save("surface", surface, surface, depth=[0])
    save("rates", rates, lambda ax: gf.plot.cost_surface(x, y, descent(0.45), ax=ax).set_title("rate 0.45"))


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    homes()
    learning()
