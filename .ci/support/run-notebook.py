"""Runs a notebook on the kernel in its metadata, and prints each code cell's outputs as JSON.

Deno may report a cell as finished before it sends the cell's value, which `jupyter execute` then drops. This waits for
the value, so every code cell must end in one.
"""

import json
import sys
from pathlib import Path

from jupyter_client.manager import start_new_kernel


def run_cell(client, source):
    client.execute(source)
    outputs = []
    while True:
        message = client.get_iopub_msg(timeout=100)
        message_type, content = message["msg_type"], message["content"]
        if message_type == "error":
            sys.exit(f"{source}\n{content['ename']}: {content['evalue']}")
        if "data" in content:
            outputs.append(content["data"])
        if message_type == "execute_result":
            return outputs


path = Path(sys.argv[1])
notebook = json.loads(path.read_text())
manager, client = start_new_kernel(kernel_name=notebook["metadata"]["kernelspec"]["name"], cwd=path.parent)
try:
    sources = ["".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == "code"]
    print(json.dumps([run_cell(client, source) for source in sources]))
finally:
    client.stop_channels()
    manager.shutdown_kernel(now=True)
