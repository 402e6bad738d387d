import json
import resource
import sys
import time

import pandas as pd

path, options = sys.argv[1], json.loads(sys.argv[2])
start = time.perf_counter()
row_count = len(pd.read_csv(path, **options))
seconds = time.perf_counter() - start
megabytes = round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6)
print(json.dumps({"rows": row_count, "seconds": seconds, "megabytes": megabytes}))
