import io

import pandas as pd
import pyarrow as pa
import pytest

from agent.core.frames import write_table
from agent.sandbox import Sandbox

TABLES = {
    "orders": """order,customer,category,amount,weight,day,shipped
1,C1,Widgets,100,2,2026-01-05,2026-01-07
2,C2,Widgets,250,3,2026-01-20,2026-01-22
3,C2,Gadgets,75,about 4,2026-02-03,soon
4,C3,,40,1,2026-02-14,
5,C9,Gadgets,60,5,2026-03-01,2026-03-02
6,C1,Widgets,30,2,2026-03-30,2026-04-01""",
    "customers": "customer,region\nC1,North\nC2,South\nC2,East\nC3,North\nC9,West",
    "tiers": """customer,tier,rate,target
C1,Gold,0.1,90
C2,Silver,0.2,300
C3,Silver,0.2,50
C9,Gold,0.1,10
C7,Gold,0.1,5""",
    "active": "customer,since,fx\nC1,2020,1.1\nC2,2021,1.2\nC3,2023,0.9",
}


@pytest.fixture(scope="session")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    for name, text in TABLES.items():
        frame = pd.read_csv(io.StringIO(text), parse_dates=["day"] if name == "orders" else False)
        write_table(pa.Table.from_pandas(frame), folder / f"{name}.arrow")
    return {name: folder / f"{name}.arrow" for name in TABLES}


@pytest.fixture(scope="session")
def sandbox():
    sandbox = Sandbox(seconds=30, memory_mb=1024)
    yield sandbox
    sandbox.close()


@pytest.fixture
def keep(tmp_path):
    return tmp_path / "results"


@pytest.fixture
def run(sandbox, tables, keep):
    return lambda code, sandbox=sandbox, **options: sandbox.run(code, tables, df="orders", keep=keep, **options)
