import type { Program } from "./workload.ts";

export const ONE_LINE: Program = { code: "print(6 * 7)", expected: "42\n" };

/** The small chores that agents write, each with imports of its own. */
export const STANDARD_LIBRARY: Program[] = [
  {
    code: `import json, re
from collections import Counter
words = re.findall(r"[a-z]+", "the cat and the hat and the bat " * 50)
print(json.dumps(Counter(words).most_common(2)))`,
    expected: '[["the", 150], ["and", 100]]\n',
  },
  {
    code: `import csv, io, statistics
table = "item,price\\n" + "".join(f"item{n},{n * 3}\\n" for n in range(101))
print(statistics.median(int(row["price"]) for row in csv.DictReader(io.StringIO(table))))`,
    expected: "150\n",
  },
  {
    code: `from datetime import date, timedelta
from decimal import Decimal
print(date(2024, 1, 31) + timedelta(days=30), (Decimal("19.99") * 3).quantize(Decimal("0.1")))`,
    expected: "2024-03-01 60.0\n",
  },
  {
    code: `import sqlite3
database = sqlite3.connect(":memory:")
database.execute("create table orders (total)")
database.executemany("insert into orders values (?)", [(n,) for n in range(100)])
print(database.execute("select sum(total) from orders").fetchone()[0])
database.close()`,
    expected: "4950\n",
  },
  {
    code: `import hashlib
from pathlib import Path
Path("note.txt").write_text("abc")
print(hashlib.sha256(Path("note.txt").read_bytes()).hexdigest()[:8])`,
    expected: "ba7816bf\n",
  },
  {
    code: `import itertools, math
from dataclasses import dataclass
@dataclass
class Point:
    x: int
    y: int
points = [Point(3 * n, 4 * n) for n in range(20)]
print(max(math.hypot(a.x - b.x, a.y - b.y) for a, b in itertools.combinations(points, 2)))`,
    expected: "95.0\n",
  },
];
