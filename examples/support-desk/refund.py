"""The refund tool. It stands in for a payment provider, and adds a line to refunds.log."""

import json
import os
import sys
from pathlib import Path

if __name__ == "__main__":
    order = json.load(sys.stdin)["order"]
    with Path("refunds.log").open("a", encoding="utf-8") as log:
        print(json.dumps({"order": order, "key": os.environ["CHILPAN_IDEMPOTENCY_KEY"]}), file=log)
    print(f"Order {order} is refunded.")
