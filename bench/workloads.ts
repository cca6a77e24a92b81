/** A program, and what it must print. The ones that write a file print its first bytes. */
export interface Workload {
  name: string;
  code: string;
  expected: string;
}

export const workloads: Workload[] = [
  { name: "print", code: "print(6 * 7)", expected: "42\n" },
  {
    name: "pandas group-by",
    code: `import pandas as pd
orders = pd.DataFrame({"region": ["north", "south", "east", "west"] * 250, "total": range(1000)})
print(orders.groupby("region")["total"].sum().to_dict())`,
    expected: "{'east': 125000, 'north': 124500, 'south': 124750, 'west': 125250}\n",
  },
  {
    name: "matplotlib PNG",
    code: `import matplotlib.pyplot as plt
plt.plot(range(50), [n * n for n in range(50)])
plt.title("Squares")
plt.savefig("chart.png")
print(open("chart.png", "rb").read(4))`,
    expected: "b'\\x89PNG'\n",
  },
  {
    name: "python-pptx deck",
    code: `from pptx import Presentation
deck = Presentation()
for number in range(3):
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text = f"Quarter {number + 1}"
    slide.placeholders[1].text = "Revenue grew"
deck.save("deck.pptx")
print(open("deck.pptx", "rb").read(2))`,
    expected: "b'PK'\n",
  },
  {
    name: "pydantic model",
    code: `from pydantic import BaseModel, Field
class Order(BaseModel):
    item: str
    quantity: int = Field(gt=0)
print(Order.model_validate_json('{"item": "bolt", "quantity": "3"}').model_dump_json())`,
    expected: '{"item":"bolt","quantity":3}\n',
  },
];
