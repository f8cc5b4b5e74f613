"""Two classifiers, scored by 0-1 loss: healthy or not from nutrition facts, and digits from 28 x 28 pixels.

python examples/classify.py [foods.csv] [digits.csv.gz]

The foods need FoodGroup and the NUTRIENTS below. The digits need a column for each pixel, and digit.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import polars as pl

import gradfit as gf
from gradfit.files import open_table

NUTRIENTS = ["Energy_kcal", "Protein_g", "Fat_g", "Sugar_g", "Fiber_g"]
HEALTHY_GROUPS = [
    "Vegetables and Vegetable Products",
    "Fruits and Fruit Juices",
    "Legumes and Legume Products",
]
# The strokes of a seven-segment display, as (top, bottom, left, right), and those that each digit lights.
STROKES = [(4, 7, 8, 20), (4, 15, 17, 20), (13, 24, 17, 20), (21, 24, 8, 20), (13, 24, 8, 11),
           (4, 15, 8, 11), (13, 16, 8, 20)]  # fmt: skip
LIT = ["012345", "12", "01346", "01236", "1256", "02356", "023456", "012", "0123456", "012356"]
random = np.random.default_rng(0)


def simulated_foods():
    print("No file of foods was given, so they are simulated.")
    groups = np.array([*HEALTHY_GROUPS, "Sweets", "Beef Products", "Snacks"])
    usual = [[60, 2, 1, 3, 3], [80, 1, 1, 14, 2], [180, 12, 4, 2, 6],
             [380, 4, 12, 45, 2], [220, 24, 12, 0.1, 0.1], [450, 9, 20, 12, 5]]  # fmt: skip
    group = random.integers(6, size=2000)
    amounts = np.array(usual)[group] * random.lognormal(0, 0.7, (2000, 5))
    return pl.DataFrame(amounts, schema=NUTRIENTS).with_columns(FoodGroup=groups[group])


def simulated_digits():
    print("No file of digits was given, so they are simulated.")
    digits, images = random.integers(10, size=1500), np.zeros((1500, 28, 28))
    for digit, image in zip(digits, images, strict=True):
        for top, bottom, left, right in (STROKES[int(stroke)] for stroke in LIT[digit]):
            image[top:bottom, left:right] = 255
        image[:] = np.roll(image, random.integers(-2, 3, 2), (0, 1)) + random.normal(0, 60, (28, 28))
    return pl.DataFrame(images.reshape(-1, 784).clip(0, 255)).with_columns(digit=digits)


files = {"digits" if "digit" in file.columns else "foods": file for file in map(open_table, sys.argv[1:])}
foods = files["foods"].read() if "foods" in files else simulated_foods()
digits = files["digits"].read() if "digits" in files else simulated_digits()
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.5), layout="constrained")

print("The labels come from a rule, not from a dietitian: vegetables, fruits and legumes count as healthy.")
foods = foods.with_columns(healthy=pl.col("FoodGroup").is_in(HEALTHY_GROUPS))
train, test = gf.train_test_split(foods, stratify="healthy")
model = gf.LogisticRegression(formula=f"healthy ~ {' + '.join(NUTRIENTS)}").fit(train)
loss, share_healthy = model.evaluate(test)["zero_one_loss"], test["healthy"].mean()
print(f"Foods: 0-1 loss {loss:.3f}; always saying no gives {share_healthy:.3f}")
gf.plot.confusion(model, test, ax=left).set_title("healthy, by the rule")

# With 785 coefficients for each digit, a penalty keeps the model from learning its training images by heart.
train, test = gf.train_test_split(digits.cast({"digit": int}), stratify="digit")
model = gf.LogisticRegression(formula="digit ~ .", alpha=1e6, tol=1e-4).fit(train)
print(f"Digits: 0-1 loss {model.evaluate(test)['zero_one_loss']:.3f}; guessing gives 0.900")
gf.plot.confusion(model, test, ax=right).set_title("digits")
figure.savefig("classify.png")
print("Drew classify.png")
