import json

from agent.core.records import Corrections
from agent.reading.tables import read_tables


def test_a_blank_record_among_prices_that_stay_text(tmp_path):
    prices = {"Tea": 12.5, "Rice": 3.25, "Salt": 1.75, "Oil": "on request"}
    records = [{"item": item, "price": price} for item, price in prices.items()]
    (path := tmp_path / "prices.json").write_text(json.dumps([*records[:2], {}, *records[2:]]))

    [read] = read_tables(path, path.name, Corrections(), tmp_path / "cache").tables

    assert read.table.columns[0].values == sorted(prices)
