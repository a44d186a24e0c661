"""
A stand-in for SQL Server and Oracle. It translates each statement with sqlglot and runs it on DuckDB, refuses the
standard SQL that their manuals rule out, and has those of their oddities that could change a count.
"""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import duckdb
import sqlglot
from sqlglot import exp

database = duckdb.connect(config={"autoinstall_known_extensions": False})
database.execute(r"""
    SET GLOBAL TimeZone = 'UTC';
    CREATE MACRO own_len(x) AS length(rtrim(x, ' '));
    CREATE MACRO own_like(x, p) AS regexp_full_match(x, '(?s)' || replace(replace(p, '%', '.*'), '_', '.'));
    CREATE MACRO own_length4(x) AS length(x);
    CREATE MACRO own_sys_extract_utc(x) AS x::TIMESTAMP;
    CREATE MACRO own_second(x) AS extract(microsecond FROM x) * 0.000001;
    CREATE SCHEMA sys;
    CREATE VIEW sys.databases AS SELECT 'shop' AS name, 160 AS compatibility_level;
    CREATE VIEW sys.columns AS SELECT table_schema, table_name, column_name, ordinal_position, is_nullable,
        NULL AS character_maximum_length, numeric_precision, numeric_scale,
        coalesce(MAP {'VARCHAR': 'nvarchar', 'INTEGER': 'int', 'UTINYINT': 'bit', 'FLOAT': 'real', 'DOUBLE': 'float', 'TIMESTAMP': 'datetime2',
            'TIMESTAMP WITH TIME ZONE': 'datetimeoffset'}[data_type], lower(split_part(data_type, '(', 1))) AS data_type
        FROM information_schema.columns;
    CREATE VIEW all_tab_columns AS SELECT table_schema AS owner, table_name, column_name, ordinal_position AS column_id,
        left(is_nullable, 1) AS nullable, 0 AS char_length, NULL AS "collation", numeric_scale AS data_scale,
        CASE WHEN data_type LIKE 'DECIMAL%' THEN numeric_precision END AS data_precision,
        CASE WHEN data_type LIKE 'DECIMAL%' OR data_type LIKE '%INT%' THEN 'NUMBER'
            ELSE coalesce(MAP {'VARCHAR': 'VARCHAR2', 'FLOAT': 'BINARY_FLOAT', 'DOUBLE': 'BINARY_DOUBLE'}[data_type], data_type) END AS data_type
        FROM information_schema.columns;
    CREATE VIEW all_col_comments AS SELECT schema_name AS owner, table_name, column_name, comment AS comments FROM duckdb_columns();
    CREATE VIEW all_constraints AS SELECT schema_name AS owner, table_name, constraint_name, left(constraint_type, 1) AS constraint_type,
        NULL AS r_owner, NULL AS r_constraint_name FROM duckdb_constraints();
    CREATE VIEW all_cons_columns AS SELECT table_schema AS owner, table_name, constraint_name, column_name, ordinal_position AS "position"
        FROM information_schema.key_column_usage;
""")
running: dict[str, duckdb.DuckDBPyConnection] = {}


def call(name: str, *arguments: exp.Expr) -> exp.Expr:
    return exp.Anonymous(this=name, expressions=list(arguments))


def is_condition(node: exp.Expr) -> bool:
    return isinstance(node.unnest(), exp.Predicate | exp.Connector | exp.Not | exp.RegexpLike)


def refuse_standard_sql(sql: str, tree: exp.Expr, dialect: str) -> None:
    code = re.sub(r"'[^']*'", "''", sql)
    if found := re.search(r'\b(TRUE|FALSE|LIMIT|GROUP BY \d)\b' + (r'|\|\||\b(substr|ln|ceil|length)\(' if dialect == "tsql" else r'|\bAS ("|troth_)|%'), code):
        raise ValueError(f"Incorrect syntax near {found[0]}")
    for node in tree.walk():
        takes_condition = isinstance(node.parent, exp.Where | exp.Having | exp.Connector | exp.Not) or (
            isinstance(node.parent, exp.Join | exp.If) and node.arg_key in ("on", "this") and not isinstance(node, exp.Table | exp.Subquery)
            and not node.parent.parent.args.get("this" if isinstance(node.parent, exp.If) else "")
        )  # fmt: skip
        if node.parent and not isinstance(node.parent, exp.Paren | exp.Exists) and is_condition(node) != takes_condition:
            raise ValueError(f"A condition is no value, and a value no condition: {node.sql()}")


def for_sql_server(node: exp.Expr) -> exp.Expr:
    name = node.name.upper() if isinstance(node, exp.Anonymous) else ""
    if isinstance(node, exp.Length):
        return call("own_len", node.this)
    if isinstance(node, exp.Collate):
        return exp.Collate(this=node.this, expression=exp.to_identifier("C", quoted=True))
    if isinstance(node, exp.Like):
        pattern = re.sub(r"\[(\^?)(.+?)\]|[\]^]", lambda found: f"[{found[1]}{found[2].encode().hex(' ')}]" if found[2] else "\\" + found[0], node.expression.name)
        pattern = re.sub(r"(?<=[\[^ ])([\da-f]{2})(?: |(?=\]))", lambda found: "-" if found[1] == "2d" else rf"\x{found[1]}", pattern)
        test = call("own_like", node.this, exp.Literal.string(pattern))
        return exp.not_(test) if node.args.get("negate") else test
    if isinstance(node, exp.Add) and (isinstance(node.right, exp.National | exp.Chr) or node.right.name.upper() == "CHR"):
        return exp.DPipe(this=node.left, expression=node.right)
    if isinstance(node, exp.Table) and node.name == "COLUMNS":
        return exp.table_("columns", "sys")
    if isinstance(node, exp.CurrentSchema) or name in ("SCHEMA_NAME", "DB_NAME"):
        return exp.Literal.string("shop" if name == "DB_NAME" else "dbo")
    if name == "DATALENGTH":
        return exp.paren(exp.Mul(this=call("length", node.expressions[0]), expression=exp.Literal.number(2)))
    if isinstance(node, exp.Left):
        return call("left", node.this, exp.cast(node.expression, "int"))
    if isinstance(node, exp.DateDiff):
        return call("epoch_us", node.this)
    if name == "SWITCHOFFSET":
        return node.expressions[0]
    if isinstance(node, exp.DataType) and node.this in (exp.DType.FLOAT, exp.DType.BIT):
        return exp.DataType.build("utinyint" if node.this == exp.DType.BIT else "float")
    return call("chr", *node.expressions) if name == "NCHAR" else node


def for_oracle(node: exp.Expr) -> exp.Expr:
    name = node.name.upper() if isinstance(node, exp.Anonymous) else ""
    if isinstance(node, exp.Literal) and node.is_string and node.name == "":
        return exp.null()
    if isinstance(node, exp.Replace):
        return call("replace", node.this, node.expression, exp.Literal.string(""))
    if isinstance(node, exp.DPipe):
        return call("concat", node.left, node.right)
    if isinstance(node, exp.RegexpLike):
        # Between brackets, a backslash stands for itself.
        pattern = re.sub(r"\\.|\[\^?\]?[^\]]*\]", lambda found: found[0][0] + re.sub(r"[\\\[]", r"\\\g<0>", found[0][1:]) if found[0][0] == "[" else found[0], node.expression.name, flags=re.S)
        return call("regexp_matches", node.this, exp.Literal.string(pattern))
    if isinstance(node, exp.Is) and node.expression.name in ("NAN", "INFINITE"):
        return call("isnan" if node.expression.name == "NAN" else "isinf", node.this)
    if isinstance(node, exp.Extract) and node.name.upper() == "SECOND":
        return call("own_second", node.expression)
    if isinstance(node, exp.TimeToStr | exp.ToChar) and node.args.get("format"):
        written = node.text("format")
        return call("strftime", node.this, exp.Literal.string("%Y-%m-%d %H:%M:%S" + ".%f" * ("." in written) + "Z" * ("Z" in written)))
    if name == "UNISTR":
        units = re.sub(r"\\([\da-f]{4})", lambda found: chr(int(found[1], 16)), node.expressions[0].name)
        return exp.Literal.string(units.encode("utf-16", "surrogatepass").decode("utf-16"))
    return call(f"own_{name}", *node.expressions) if name in ("LENGTH4", "SYS_EXTRACT_UTC") else node


def translate(sql: str, dialect: str) -> str:
    # Types and literals whose names sqlglot takes for others'.
    renamed = {"AS FLOAT)": "AS DOUBLE)", "(MAX)": "", "DATETIME2(7)": "DATETIME2", "DATETIMEOFFSET(7)": "DATETIMEOFFSET"} if dialect == "tsql" else {
        "BINARY_DOUBLE_INFINITY": "CAST('inf' AS DOUBLE)", "BINARY_DOUBLE": "DOUBLE", "BINARY_FLOAT": "REAL", "TIMESTAMP(9)": "TIMESTAMP",
        " IS NAN": " IS \"NAN\"", " IS INFINITE": " IS \"INFINITE\"",
    }  # fmt: skip
    plain = re.sub(r"TIMESTAMP '([^']*) \+00:00'", r"CAST('\1+00' AS TIMESTAMP WITH TIME ZONE)", sql)
    plain = re.sub(r"\bTIMESTAMP ('[^']*')", r"CAST(\1 AS TIMESTAMP)", plain)
    # Oracle 23 takes a BOOLEAN column for a condition.
    plain = re.sub(r"WHEN (\S+) THEN 1 WHEN NOT \1 THEN 0", r"WHEN \1 = 1 THEN 1 WHEN \1 = 0 THEN 0", plain) if dialect == "oracle" else plain
    for own, usual in renamed.items():
        plain = plain.replace(own, usual)
    tree = sqlglot.parse_one(plain, read=dialect)
    refuse_standard_sql(sql, tree, dialect)
    for node in reversed(list(tree.walk())):
        changed = (for_sql_server if dialect == "tsql" else for_oracle)(node)
        if changed is not node:
            node.replace(changed)
    return tree.transform(lambda node: exp.Literal.string(node.name) if isinstance(node, exp.National) else node).sql("duckdb")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        """Without a dialect the statement is DuckDB's, and without a statement the session's own is cancelled."""
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        try:
            if "sql" not in request:
                running[request["session"]].interrupt()
                reply = {}
            else:
                cursor = running[request["session"]] = database.cursor()
                cursor.execute(f"SET search_path = '{request['schema']},main'")
                cursor.execute(translate(request["sql"], request["dialect"]) if "dialect" in request else request["sql"])
                names = [column[0] for column in cursor.description]
                rows = [[None if cell is None else str(cell) for cell in row] for row in cursor.fetchall()]
                reply = {"names": names, "singles": [str(column[1]) == "FLOAT" for column in cursor.description], "rows": rows}
        except (duckdb.Error, sqlglot.errors.SqlglotError, ValueError) as error:
            reply = {"error": str(error).split("\n")[0]}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


ThreadingHTTPServer((sys.argv[1], int(sys.argv[2])), Handler).serve_forever()
