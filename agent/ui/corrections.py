"""The form in which the user corrects how a table was read."""

import re
from typing import get_args

import streamlit as st

from agent.core.errors import UserError
from agent.core.records import ColumnFix, Corrections, File, Table
from agent.engine import Engine
from agent.ui.cards import correct_tables
from agent.ui.text import explained

SEPARATORS = {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar"}
ENCODINGS = ["utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "shift_jis", "gb18030"]
AS_FOUND = "As found"
MOST_ROWS = 1000


def form(engine: Engine, file: File, table: Table) -> None:
    now, fix = file.corrections, file.corrections.of(table.part)
    with st.form(f"corrections-{file.id}-{table.part}-{now.model_dump_json()}", border=False):
        with st.grid(3, min_column_width=160):
            header_row = st.number_input(
                "Header row",
                0,
                value=fix.header_row,
                placeholder=AS_FOUND,
                help="Counted from 1. Give 0 if there is none.",
            )
            of_file = {}
            if file.kind == "table":
                of_file["separator"] = _choice("Separator", SEPARATORS, now.separator)
                of_file["encoding"] = _choice("Encoding", {name: name for name in ENCODINGS}, now.encoding)
        set_aside = {
            row.row: f"Row {row.row}: {row.label}" for row in table.set_aside if row.row not in fix.set_aside_rows
        }
        set_aside |= {row: f"Row {row}" for row in fix.keep_rows}
        keep_rows = st.multiselect(
            "Rows to put back",
            list(set_aside),
            fix.keep_rows,
            format_func=set_aside.__getitem__,
            disabled=not set_aside,
            placeholder="Choose rows" if set_aside else "No row was set aside",
        )
        unwanted = st.text_input(
            "Rows to set aside",
            ", ".join(map(str, fix.set_aside_rows)),
            placeholder="Such as 7, 12-14",
            help="Numbered as under “As saved”, where you can also pick them.",
        )
        columns = st.data_editor(
            [
                {"Column": each.name, "Type": each.type, "Read as": fix.types.get(each.name, AS_FOUND)}
                for each in table.columns
            ],
            disabled=["Column", "Type"],
            column_config={
                "Read as": st.column_config.SelectboxColumn(options=[AS_FOUND, *get_args(ColumnFix)], required=True)
            },
        )
        if st.form_submit_button("Read it again", type="primary"):
            types = {row["Column"]: row["Read as"] for row in columns if row["Read as"] != AS_FOUND}
            with explained():
                rows = _row_numbers(unwanted)
                kept = [row for row in keep_rows if row not in rows]
                fix = fix.but(header_row=header_row, types=types, keep_rows=kept, set_aside_rows=rows)
                correct_tables(engine, file, {table.part: fix}, **of_file)
    if now != Corrections() and st.button("Undo all corrections"):
        with explained():
            engine.files.correct(file.id, Corrections())
            st.rerun()


def _row_numbers(text: str) -> list[int]:
    rows: list[int] = []
    for part in re.sub(r"\s*[-–]\s*", "-", text).replace(",", " ").split():
        if not (found := re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", part)):
            raise UserError(f"{part[:20]!r} is not a row's number. Write numbers or ranges, such as 7, 12-14.")
        first, last = sorted([int(found[1]), int(found[2] or found[1])])
        if len(rows) + last - first >= MOST_ROWS:
            raise UserError(f"At most {MOST_ROWS:,} rows can be set aside. Leave more out with a filter in a step.")
        rows += range(first, last + 1)
    return sorted(set(rows))


def _choice(label: str, names: dict[str, str], current: str | None) -> str | None:
    options = list(dict.fromkeys([None, *names, current]))
    return st.selectbox(
        label,
        options,
        options.index(current),
        accept_new_options=True,
        help="For text files, such as CSV.",
        format_func=lambda option: names.get(option, option) if option else AS_FOUND,
    )
