"""Checks a solution against several cases, as an evaluation harness would: TOOLYARD_KEY=... python harness.py"""

import json
import os
import urllib.request

EXPECTED = {"6 7": "42\n", "0 9": "0\n"}

job = {
    "blocks": [{"language": "python", "code": "a, b = map(int, input().split())\nprint(a * b)"}],
    "cases": [{"stdin": stdin} for stdin in EXPECTED],
    "separate_streams": True,
    "timeout_seconds": 2.5,
    "store": False,
}
request = urllib.request.Request(
    os.environ.get("TOOLYARD_URL", "http://127.0.0.1:5004") + "/v1/executions?wait=60",
    json.dumps(job).encode(),
    {"Authorization": f"Bearer {os.environ['TOOLYARD_KEY']}", "Content-Type": "application/json"},
)
with urllib.request.urlopen(request) as answer:
    cases = json.load(answer)["cases"]
for (stdin, expected), case in zip(EXPECTED.items(), cases, strict=True):
    print(stdin, "->", case["stdout"].strip(), "passed" if case["stdout"] == expected else "failed")
