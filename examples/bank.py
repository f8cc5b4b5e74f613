"""A bank's discount from a deposit: a random start rolls down the squared-error surface.

python examples/bank.py
"""

import matplotlib.pyplot as plt
import numpy as np

import gradfit as gf

print("The data are simulated: discount = 2 + 1.5 * deposit, plus noise.")
random = np.random.default_rng(0)
deposit = random.uniform(0, 3, 80)  # tens of thousands
discount = 2 + 1.5 * deposit + random.normal(0, 0.4, 80)  # per cent

descent = gf.gradient_descent(deposit, discount, init="random", learning_rate=0.1, random_state=0)
for step in (0, 1, 2, 10, 100, descent.n_iter):
    (slope, intercept), cost = descent.history.params[step], descent.history.cost[step]
    print(f"step {step:>4}: discount = {intercept:6.3f} + {slope:6.3f} * deposit, cost {cost:.4f}")

figure = plt.figure(figsize=(11, 4.5), layout="constrained")
gf.plot.cost_surface(deposit, discount, descent, ax=figure.add_subplot(121, projection="3d"))
gf.plot.cost_surface(deposit, discount, descent, ax=figure.add_subplot(122))
figure.savefig("bank.png")
print("Drew bank.png")
