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

MOST_TOKENS = 250  # in one reply
MOST_STEPS = 4

answers, sys.stdout = sys.stdout, sys.stderr  # the model's code may print
model = ChatOpenAI(model="any", use_responses_api=False, max_completion_tokens=MOST_TOKENS, max_retries=0)
for line in sys.stdin:
    match json.loads(line):
        case {"read": path, "options": options, "kind": kind}:
            frame = agent = None  # or two copies would be held at once
            frame = (pd.read_parquet if path.endswith(".parquet") else pd.read_csv)(path, **options)
            agent = create_pandas_dataframe_agent(
                model,
                frame,
                agent_type=kind,
                allow_dangerous_code=True,
                max_iterations=MOST_STEPS,
                agent_executor_kwargs={"handle_parsing_errors": True},
            )
            print(len(frame), file=answers, flush=True)
        case {"ask": question}:
            try:
                answer = agent.invoke(question)["output"]
            except Exception as error:
                answer = f"(Failed: {error})"
            print(json.dumps(answer), file=answers, flush=True)
