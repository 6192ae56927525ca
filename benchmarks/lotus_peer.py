# /// script
# requires-python = ">=3.11"
# dependencies = ["lotus-ai==1.2.4", "pillow", "requests"]
#
# [tool.uv]
# override-dependencies = ["sentence-transformers; sys_platform == 'never'"]
# ///
"""LOTUS's `sem_map`, in an environment of its own. It labels a CSV's comments, and prints how many it labelled."""

import os
import sys
from unittest.mock import MagicMock

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # or it fetches a price list
for unused in ("torch", "sentence_transformers"):  # gigabytes, which only its search needs
    sys.modules[unused] = MagicMock()

import lotus  # noqa: E402
import pandas as pd  # noqa: E402
from lotus.models import LM  # noqa: E402

path, instruction = sys.argv[1:]
lotus.settings.configure(lm=LM("openai/scripted", api_base=os.environ["OPENAI_BASE_URL"]))
print(pd.read_csv(path).sem_map(instruction)["_map"].notna().sum())
