"""Sets aside a table's grand total where it ties, and points out the totals that stay."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from agent.reading.tables.amounts import DECIMAL_MARKS, amount_of
from agent.reading.tables.grid import Grid, Mask, Row
from agent.reading.tables.totals import Figures, Sums, is_bare_total_label, is_total_label, statement_subtotals
from agent.reading.tables.typed import Typed
from agent.reading.tables.wording import counted, joined, listed, quoted, rows_named

_LONGEST_STATEMENT = 500


@dataclass(frozen=True)
class Ledger:
    """The figures of a table's numeric columns, and which rows are totals of others."""

    columns: list[int]
    figures: Figures
    subtotals: Mask

    @classmethod
    def of(cls, typed: list[Typed], labelled: Mask, printed: bool) -> "Ledger":
        columns = [at for at, one in enumerate(typed) if one.values.type in (pa.int64(), pa.float64())]
        figures = np.empty((len(labelled), len(columns)), order="F")
        for position, at in enumerate(columns):
            figures[:, position] = typed[at].values.to_numpy(zero_copy_only=False)
        figures[np.isinf(figures)] = np.nan
        if printed and len(labelled) <= _LONGEST_STATEMENT:
            return cls(columns, figures, statement_subtotals(figures, labelled))
        return cls(columns, figures, labelled & ~np.isnan(figures).all(axis=1))


@dataclass(frozen=True)
class Verdict:
    """How a row that may be the grand total compares with the rest."""

    is_total: bool = False
    remark: str = ""
    values: dict[int, float] = field(default_factory=dict)


def may_be_total(row: Row, typical: list[Row]) -> bool:
    """Labelled as one, or blank in a first column that every other row fills."""
    first = next(at for at, cells in enumerate(zip(*typical, row, strict=True)) if any(cells))
    others = [other for other in typical if other != row]
    return any(map(is_total_label, row)) or (not row[first] and bool(others) and all(other[first] for other in others))


def judge_total(row: Row, names: list[str], typed: list[Typed], ledger: Ledger) -> Verdict:
    """Compares the row with the sum of all the others, and with their sum without subtotals."""
    readings = [[amount_of(row[at], mark) for at in ledger.columns] for mark in DECIMAL_MARKS]
    sums, trials = Sums.of(ledger.figures), []
    for counted_rows in (~ledger.subtotals, np.ones_like(ledger.subtotals))[: 1 + bool(ledger.subtotals.any())]:
        totals = np.nansum(ledger.figures, axis=0, where=counted_rows[:, None])
        for reading in readings:
            stated = np.array(reading, dtype=float)
            ties = sums.tie(stated, totals, int(counted_rows.sum())) & (stated != 0)
            trials.append((ties, stated, totals))
    ties, stated, totals = max(trials, key=lambda trial: (trial[0].sum(), (~np.isnan(trial[1])).sum()))
    differing = np.flatnonzero(~ties & ~np.isnan(stated) & (stated != totals))
    if not ties.any() and not len(differing):
        return Verdict()

    gaps = [f"{quoted(names[ledger.columns[at]])} ({stated[at]:,.12g} against {totals[at]:,.12g})" for at in differing]
    if not _convinces(row, typed, int(ties.sum()), len(differing), len(ledger.figures)):
        return Verdict(remark=f"it differs from the sum of the other rows in {joined(gaps, most=3)}" if gaps else "")
    exact = np.allclose(stated[ties], totals[ties], rtol=1e-11, atol=0)
    remark = f"it ties{'' if exact else ', within rounding,'} to the sum of "
    remark += listed([names[ledger.columns[at]] for at in np.flatnonzero(ties)])
    remark += f", though not in {joined(gaps, most=3)}" if gaps else ""
    return Verdict(
        True, remark, {at: float(v) for at, v in zip(ledger.columns, stated, strict=True) if not np.isnan(v)}
    )


def _convinces(row: Row, typed: list[Typed], ties: int, misses: int, rows: int) -> bool:
    """Rates and averages in a total row never tie, but a firm called Total can tie in one column by chance."""
    described = [cell for cell, one in zip(row, typed, strict=True) if not pa.types.is_floating(one.values.type)]
    if not any(map(is_total_label, row)):
        return (
            rows > 1
            and ties > misses
            and not any(cell and amount_of(cell, ".") is None and amount_of(cell, ",") is None for cell in row)
        )
    if rows == 1:
        return ties > 0 and not misses and any(map(is_bare_total_label, row))
    return ties > 0 and (ties >= misses or "" in described or any(map(is_bare_total_label, row)))


def label_of(row: Row) -> str:
    return next((cell for cell in row if is_total_label(cell)), "")


def subtotal_notes(grid: Grid, ledger: Ledger) -> list[str]:
    """For a file's rows that are called totals. A name such as Total Wine is passed over unless it adds up."""
    marked = np.flatnonzero(ledger.subtotals)
    if not len(marked):
        return []
    running = np.nancumsum(np.where(ledger.subtotals[:, None], 0, ledger.figures), axis=0)
    sections = np.diff(running[marked], axis=0, prepend=np.zeros((1, running.shape[1])))
    stated = ledger.figures[marked]
    terms = max(1, len(grid) // len(marked))
    ties = (Sums.of(ledger.figures).tie(stated, sections, terms) & (stated != 0)).any(axis=1)
    labels = [label_of(grid.row(int(at))) for at in marked[:20]]
    tying = ties.sum() * 2 >= len(marked)
    if not tying and not any(is_bare_total_label(label.split()[-1]) for label in labels if label):
        return []
    numbers = grid.numbers[marked].tolist()
    what = "add up the rows above them" if tying else "may add up other rows"
    return [
        f"Kept {counted(len(marked), 'row')} labelled as totals or subtotals, such as "
        f"{listed(list(dict.fromkeys(labels))[:3])} ({rows_named(numbers)}). They {what}: "
        "leave them out of sums, or those rows count twice."
    ]
