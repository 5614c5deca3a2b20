"""What `import dgl` needs beforehand, in every process that may unpickle a model which uses it."""

import os
import sys
import types


def prepare_dgl_import() -> None:
    os.environ["DGLBACKEND"] = "pytorch"
    # DGL 2's GraphBolt refuses any torch after 2.2.1 on import, and nothing here needs it.
    sys.modules.setdefault("dgl.graphbolt", types.ModuleType("dgl.graphbolt"))
