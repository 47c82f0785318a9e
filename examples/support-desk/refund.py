"""The refund tool. It stands in for a payment provider, and adds a line to refunds.log."""

import json
import os
import sys
from pathlib import Path

if __name__ == "__main__":
    order, key = json.load(sys.stdin)["order"], os.environ["CHILPAN_IDEMPOTENCY_KEY"]
    with Path("refunds.log").open("a+", encoding="utf-8") as log:
        log.seek(0)
        if all(json.loads(line)["key"] != key for line in log):  # a call that is run again keeps its key
            print(json.dumps({"order": order, "key": key}), file=log)
    print(f"Order {order} is refunded.")
