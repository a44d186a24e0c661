"""Contracts for the tests."""


def odcs(*tables, **keys):
    head = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "shop", "version": "1.0.0", "status": "active"}
    return {**head, "schema": list(tables), **keys}


def table(*columns, name="orders", **keys):
    return {"name": name, "properties": list(columns), **keys}


def column(name, kind=None, *, required=False, unique=False, **options):
    typed = {"logicalType": kind} if kind else {}
    return {"name": name, **typed, "required": required, "unique": unique, "logicalTypeOptions": options}


def of_columns(*columns, **keys):
    return odcs(table(*columns, **keys))


def sql_rule(query, expected=0):
    return {"type": "sql", "query": query, "mustBe": expected}


def failures(result):
    """Each check that did not hold, with the rows that it names."""
    assert not result.errored_checks, str(result)
    return {f"{check.column} {check.type}": check.rows for check in result.failed_checks}


ORDERS = of_columns(column("id", "integer", required=True, unique=True), column("total", "number", minimum=0))
ENDLESS = of_columns(column("id"), quality=[sql_rule("SELECT sum(hash(range)) FROM range(100000000000000)")])
