import type { Program } from "./workload.ts";

export const PANDAS: Program = {
  code: `import pandas as pd
orders = pd.DataFrame({"region": ["north", "south", "east", "west"] * 250, "total": range(1000)})
print(orders.groupby("region")["total"].sum().to_dict())`,
  expected: "{'east': 125000, 'north': 124500, 'south': 124750, 'west': 125250}\n",
};

/** It closes its figure, or a shared kernel would draw every earlier call's line again. */
export const CHART: Program = {
  code: `import matplotlib.pyplot as plt
plt.plot(range(50), [n * n for n in range(50)])
plt.title("Squares")
plt.savefig("chart.png")
plt.close()
print(open("chart.png", "rb").read(4))`,
  expected: "b'\\x89PNG'\n",
};

export const DECK: Program = {
  code: `from pptx import Presentation
deck = Presentation()
for number in range(3):
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text = f"Quarter {number + 1}"
    slide.placeholders[1].text = "Revenue grew"
deck.save("deck.pptx")
print(open("deck.pptx", "rb").read(2))`,
  expected: "b'PK'\n",
};

/** A default package that is not preloaded, and that no other workload imports. */
export const UNHELD_LIBRARY: Program = {
  code: `import sympy
x = sympy.Symbol("x")
print(sympy.expand((x + 1) ** 2))`,
  expected: "x**2 + 2*x + 1\n",
};
