"""Holds the engine behaviour suite's tables as one kind of Python data, and tests them when asked on stdin."""

import json
import sys
import traceback
from datetime import datetime
from decimal import Decimal

import duckdb
import pyarrow as pa

import troth

kind, address = sys.argv[1], json.loads(sys.argv[2])


def as_pandas(table):
    import pandas as pd

    nullable = {pa.int32(): pd.Int32Dtype(), pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if column.type == pa.json_():
            columns[name] = pd.Series([text and json.loads(text, parse_float=Decimal) for text in column.to_pylist()])
        else:
            columns[name] = column.to_pandas(types_mapper=nullable.get)
    return pd.DataFrame(columns)


def as_polars(table):
    import polars as pl

    return pl.from_arrow(table)


def connect():
    if kind == "spark":
        from spark_session import session

        return session()
    if kind == "postgres":
        import psycopg

        return psycopg.connect(**address)
    if kind == "mysql":
        import pymysql

        return pymysql.connect(**address)
    if kind == "sqlite":
        import sqlite3

        return sqlite3.connect(":memory:")
    return duckdb.connect()


connection = connect()
converters = {"pandas": as_pandas, "polars": as_polars, "arrow": lambda table: table}


def frame(name):
    if kind == "spark":
        return connection.table(name)
    relation = connection.table(name)
    table = relation.to_arrow_table()
    for index, sql_type in enumerate(relation.types):
        if str(sql_type) == "JSON":
            table = table.set_column(index, table.column_names[index], table.column(index).cast(pa.json_()))
    return converters[kind](table)


def data_for(names):
    if kind != "spark" and kind not in converters:
        return connection
    rows = connection.sql("SHOW TABLES").collect() if kind == "spark" else connection.sql("SHOW TABLES").fetchall()
    stored = {row[kind == "spark"].lower() for row in rows}
    return {name: frame(name) for name in names if name.lower() in stored} or {"makers": frame("makers")}


def run(sql):
    (connection.sql if kind == "spark" else connection.execute)(sql)


def test(document, options):
    now = options.get("now")
    return troth.validate(
        data_for([table["name"] for table in document["schema"]]),
        document,
        filter=options.get("filter"),
        rule_timeout=options.get("ruleTimeoutSeconds"),
        now=now and datetime.fromisoformat(now.replace("Z", "+00:00")),
    ).to_dict()


def infer(tables):
    return {"text": troth.infer(data_for(tables), tables=tables).text}


def pytest(file):
    import pytest

    return int(pytest.main(["-q", file]))


for line in sys.stdin:
    method, *arguments = json.loads(line)
    try:
        reply = {"result": globals()[method](*arguments)}
    except Exception:
        reply = {"error": traceback.format_exc()}
    # Spark and pytest write here too.
    print(f"\nreply {json.dumps(reply)}", flush=True)
