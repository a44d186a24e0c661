from contracts import ORDERS, column, failures, odcs, of_columns, sql_rule, table
from spark_session import session

import troth


def test_split_stays_on_the_cluster_and_keeps_the_cache():
    rows = "VALUES (1, 5.0), (2, -1.0), (3, 2.0), (3, 4.0), (4, NULL) AS t(id, total)"
    frame = session().sql(f"SELECT * FROM {rows}").repartition(2).cache()
    accepted, rejected = troth.validate(frame, ORDERS).split()
    assert sorted(row.id for row in accepted.collect()) == [1, 4]
    assert sorted((row.id, row.troth_reasons) for row in rejected.collect()) == [
        (2, "total is at least 0"),
        (3, "id is unique"),
        (3, "id is unique"),
    ]
    assert frame.storageLevel.useMemory
    assert not [view for view in session().sql("SHOW VIEWS").collect() if view.viewName.startswith("troth")]


def test_midnight_is_that_of_the_sessions_zone_which_stays_as_it_was():
    frame = session().sql("SELECT explode(array(TIMESTAMP '2026-01-31', TIMESTAMP '2026-01-31 00:00:00Z')) AS day")
    [failed] = troth.validate(frame, of_columns(column("day", "date"))).failed_checks
    assert (failed.value, failed.samples) == (1, [{"day": "2026-01-31 00:00:00Z"}])
    assert session().conf.get("spark.sql.session.timeZone") == "Asia/Kolkata"


def test_rules_see_the_frame_and_not_the_callers_view_of_that_name():
    session().range(7).createOrReplaceTempView("orders")
    contract = of_columns(
        column("id"), quality=[sql_rule("WITH x AS (SELECT * FROM orders) SELECT count(*) FROM x", 2)]
    )
    assert failures(troth.validate(session().range(2), contract)) == {}
    assert session().table("orders").count() == 7
    assert troth.validate(session(), contract).failed_checks[0].value == 7


def test_a_sessions_tables_are_found_in_the_servers_schema():
    session().sql("CREATE SCHEMA sales")
    session().sql("CREATE TABLE sales.orders USING parquet AS SELECT id FROM range(3)")
    rules = [sql_rule("SELECT max(id) FROM {object}", 2), sql_rule("SELECT min(id) FROM {schema}.{object}")]
    server = {"server": "lake", "type": "databricks", "catalog": "spark_catalog", "schema": "sales"}
    result = troth.validate(session(), odcs(table(column("id", "integer"), quality=rules), servers=[server]))
    assert (failures(result), result.row_count) == ({}, 3)
