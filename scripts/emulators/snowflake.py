"""
fakesnow's server, with the VARIANT functions that it lacks, and with its results as JSON rows: it sends Arrow, which
Snowflake's Node client does not read.
"""

import asyncio
import json
import sys
from base64 import b64decode
from typing import Any

import pyarrow
import uvicorn
from fakesnow import macros
from fakesnow.cursor import FakeSnowflakeCursor
from fakesnow.server import query_request as arrow_query_request
from fakesnow.server import routes as fakesnow_routes
from sqlglot import exp
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

# Snowflake runs a session's statements side by side, and fakesnow mixes up their results.
one_at_a_time = asyncio.Lock()

# A VARIANT is JSON here, so it never holds a time.
TIMES = {"date": "DATE", "time": "TIME", "timestamp_ntz": "TIMESTAMP", "timestamp_ltz": "TIMESTAMPTZ", "timestamp_tz": "TIMESTAMPTZ"}
MACROS = {
    "typeof(v)": """CASE json_type(v) WHEN 'BIGINT' THEN 'INTEGER' WHEN 'UBIGINT' THEN 'INTEGER'
        WHEN 'NULL' THEN 'NULL_VALUE' ELSE json_type(v) END""",
    "as_varchar(v)": "CASE WHEN json_type(v) = 'VARCHAR' THEN v ->> '$' END",
    "as_object(v)": "CASE WHEN json_type(v) = 'OBJECT' THEN v END",
    "as_array(v)": "CASE WHEN json_type(v) = 'ARRAY' THEN json_extract(v, '$[*]') END",
    "get(v, name)": """json_extract(v, '$."' || name || '"')""",
    "array_size(v)": "json_array_length(to_json(v))",
    "array_compact(v)": "list_filter(v, lambda item: json_type(item) <> 'NULL')",
    **{f"as_{name}(v)": f"CAST(NULL AS {kind})" for name, kind in TIMES.items()},
}
PARSED = {exp.Typeof: "typeof", exp.GetExtract: "get", exp.ArraySize: "array_size", exp.ArrayCompact: "array_compact"}
own_macros, own_transform = macros.creation_sql, FakeSnowflakeCursor._transform


def creation_sql(catalog: str) -> str:
    added = [f"CREATE OR REPLACE MACRO {catalog}.variant_{head} AS {body};" for head, body in MACROS.items()]
    return own_macros(catalog) + "".join(added)


def transform(cursor: FakeSnowflakeCursor, tree: exp.Expr, params: Any) -> exp.Expr:
    for node in reversed(list(tree.walk())):
        if name := PARSED.get(type(node)):
            arguments = [part for part in (node.this, node.expression) if part]
            node.replace(exp.Anonymous(this=f"variant_{name}", expressions=arguments))
        elif isinstance(node, exp.ToChar) and node.text("format") in ("", "TME"):
            # As on Snowflake, a float's plain text is cut short.
            digits = exp.Literal.string("%.16E" if node.text("format") else "%.10g")
            node.replace(exp.Anonymous(this="printf", expressions=[digits, exp.cast(node.this, "double")]))
        elif isinstance(node, exp.Trim) and node.expression:
            # fakesnow would drop the characters to trim.
            node.replace(exp.Anonymous(this="trim", expressions=[node.this, node.expression]))
        elif isinstance(node, exp.Anonymous) and f"{node.name.lower()}(v)" in MACROS:
            node.set("this", f"variant_{node.name}")
    return own_transform(cursor, tree, params)


macros.creation_sql, FakeSnowflakeCursor._transform = creation_sql, transform


def as_text(value: Any) -> str | None:
    if value is None:
        return None
    if isinstance(value, bool):
        return str(int(value))
    if isinstance(value, float):
        return f"{value:.10g}"
    if isinstance(value, dict):
        zone = f" {value['timezone']}" if "timezone" in value else ""
        return f"{value['epoch']}.{value['fraction']:09d}{zone}"
    return str(value)


async def query_request(request: Request) -> Response:
    async with one_at_a_time:
        response = await arrow_query_request(request)
    reply = json.loads(bytes(response.body))
    data = reply.get("data") or {}
    if data.get("queryResultFormat") == "arrow":
        encoded = data.pop("rowsetBase64")
        columns = pyarrow.ipc.open_stream(b64decode(encoded)).read_all().columns if encoded else []
        data["queryResultFormat"] = "json"
        data["rowset"] = [[as_text(value) for value in row] for row in zip(*(column.to_pylist() for column in columns))]
    if "rowset" in data:
        data["returned"] = len(data["rowset"])
    # Snowflake reports a failed statement with status 200; the client would retry a 500 for minutes.
    return JSONResponse(reply)


routes = [Route("/queries/v1/query-request", query_request, methods=["POST"]), *fakesnow_routes]
uvicorn.run(Starlette(routes=routes), host=sys.argv[1], port=int(sys.argv[2]), log_level="warning")
