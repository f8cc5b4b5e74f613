"""Salary from experience: LINEST, a bend at ten years, a test on unseen rows, two solvers, and a saved model.

python examples/salaries.py [salaries.csv]    # columns: yrs.service, salary
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import polars as pl

import gradfit as gf
from gradfit.files import open_table

if len(sys.argv) > 1:
    staff = open_table(sys.argv[1]).read(["yrs.service", "salary"]).rename({"yrs.service": "years"})
else:
    print("No file was given, so the data are simulated.")
    random = np.random.default_rng(0)
    years = random.uniform(0, 35, 400)
    salary = 45_000 + 4000 * years - 3400 * np.maximum(years - 10, 0) + random.normal(0, 7000, 400)
    staff = pl.DataFrame({"years": years, "salary": salary})

slope, intercept = gf.linest(staff["salary"], staff["years"])
print(f"LINEST: salary = {intercept:,.0f} + {slope:,.0f} * years")

train, test = gf.train_test_split(staff, test_size=0.25, random_state=0)
bent = "salary ~ years + hinge(years, 10)"
for formula in ("salary ~ years", bent):
    model = gf.LinearRegression(formula=formula).fit(train)
    scores = model.evaluate(test)
    print(f"{formula}: test MAE {scores['mae']:,.0f}, RMSE {scores['rmse']:,.0f}, R² {scores['r2']:.3f}")

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
gf.plot.fit(model, train, ax=left)
for solver in ("sgd", "cg"):
    learner = gf.LinearRegression(formula=bent, solver=solver).fit(train)
    print(f"{solver:>3}, {learner.n_iter_} iterations: {learner.equation()}")
    gf.plot.history(learner, label=solver, ax=right)
right.set_xlim(-0.5, 20)

model.save("salary.json")
print(f"From salary.json, after 12 years: {gf.load('salary.json').predict({'years': 12})[0]:,.0f}")
figure.savefig("salaries.png")
print("Drew salaries.png")
