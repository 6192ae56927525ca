# /// script
# requires-python = ">=3.11"
# dependencies = ["langchain-experimental", "langchain-openai", "pandas", "pyarrow", "tabulate"]
# ///
"""LangChain's pandas agent, in an environment of its own. It takes an order a line, and answers each with a line."""

import json
import sys

import pandas as pd
from langchain_experimental.agents import create_pandas_dataframe_agent
from langchain_openai import ChatOpenAI

model = ChatOpenAI(model="scripted", use_responses_api=False)
for line in sys.stdin:
    match json.loads(line):
        case {"read": path, "options": options}:
            frame = pd.read_csv(path, **options)
            agent = create_pandas_dataframe_agent(model, frame, agent_type="tool-calling", allow_dangerous_code=True)
            print(len(frame), flush=True)
        case {"ask": question}:
            print(json.dumps(agent.invoke(question)["output"]), flush=True)
