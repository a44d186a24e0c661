"""Writes Iceberg tables with Spark, and prints each one's rows as Spark reads them."""

import json
import sys

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

jar, folder = sys.argv[1:]
settings = {
    "spark.driver.extraClassPath": jar,
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.jsonGenerator.ignoreNullFields": "false",
    "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
    "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
    "spark.sql.catalog.lake.type": "hadoop",
    "spark.sql.catalog.lake.cache-enabled": "false",
    "spark.sql.catalog.lake.warehouse": folder,
}
spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
iceberg = spark._jvm.org.apache.iceberg
expected: list[dict] = []


def run(script: str) -> None:
    for statement in script.split(";"):
        spark.sql(statement)


def record(name: str, version: str | None = None) -> None:
    """Without a version, the table's current metadata file stands for it."""
    rows = spark.sql(f"SELECT to_json(struct(*)) FROM lake.{name}" + (f" VERSION AS OF '{version}'" if version else ""))
    with open(f"{folder}/{name}/metadata/version-hint.text") as hint:
        path = name if version else f"{name}/metadata/v{hint.read()}.metadata.json"
    expected.append({"path": path, "version": version, "rows": [json.loads(row[0]) for row in rows.collect()]})


def load(name: str):
    return iceberg.spark.Spark3Util.loadIcebergTable(spark._jsparkSession, f"lake.{name}")


def delete_keys(name: str, keys: dict[str, pa.Array], partition: str | None) -> None:
    """Spark reads equality deletes and Flink writes them, so they are committed through Iceberg's own library."""
    table = load(name)
    ids = [table.schema().findField(key).fieldId() for key in keys]
    fields = [pa.field(key, keys[key].type, metadata={"PARQUET:field_id": str(id)}) for key, id in zip(keys, ids)]
    path = f"{folder}/{name}/data/keys-{table.currentSnapshot().sequenceNumber()}.parquet"
    rows = pa.table(list(keys.values()), pa.schema(fields))
    pq.write_table(rows, path)
    java_ids = spark.sparkContext._gateway.new_array(spark._jvm.int, len(ids))
    for index, id in enumerate(ids):
        java_ids[index] = id
    builder = iceberg.FileMetadata.deleteFileBuilder(table.spec()).ofEqualityDeletes(java_ids)
    builder.withInputFile(table.io().newInputFile(path)).withFormat("PARQUET").withRecordCount(len(rows))
    if partition:
        builder.withPartitionPath(partition)
    table.newRowDelta().addDeletes(builder.build()).commit()


on_read = "'write.delete.mode'='merge-on-read', 'write.update.mode'='merge-on-read'"
run(f"""
CREATE TABLE lake.orders (id int, city string, `net amount` decimal(9,2), day date) USING iceberg
  PARTITIONED BY (city) TBLPROPERTIES ('format-version'='2', {on_read});
INSERT INTO lake.orders SELECT id, array('São Paulo', 'a/b=c %', NULL)[id % 3], id * 1.25, date'2026-01-30' + int(id % 4) FROM range(60);
ALTER TABLE lake.orders CREATE TAG first;
DELETE FROM lake.orders WHERE id % 7 = 0;
ALTER TABLE lake.orders RENAME COLUMN `net amount` TO amount;
ALTER TABLE lake.orders ALTER COLUMN id TYPE bigint;
ALTER TABLE lake.orders DROP PARTITION FIELD city;
ALTER TABLE lake.orders ADD PARTITION FIELD bucket(2, id);
ALTER TABLE lake.orders ADD PARTITION FIELD days(day);
UPDATE lake.orders SET amount = -amount WHERE id % 10 = 1;
ALTER TABLE lake.orders CREATE BRANCH audit;
INSERT INTO lake.orders.branch_audit VALUES (100, 'Oslo', 1, NULL)""")
for version in [None, "first", "audit"]:
    record("orders", version)

run("""
CREATE TABLE lake.nested (id int, a string, b string, s struct<x: int, y: string>, l array<struct<n: int>>,
  m map<string, struct<k: float>>) USING iceberg TBLPROPERTIES ('format-version'='1');
INSERT INTO lake.nested VALUES (1, 'a', 'b', (1, 'y'), array(named_struct('n', 2), NULL), map('k', named_struct('k', 0.5))),
  (2, NULL, 'b2', NULL, NULL, NULL);
ALTER TABLE lake.nested RENAME COLUMN a TO was_a;
ALTER TABLE lake.nested RENAME COLUMN b TO a;
ALTER TABLE lake.nested DROP COLUMN was_a;
ALTER TABLE lake.nested ADD COLUMN b string""")
record("nested")
run("""
ALTER TABLE lake.nested DROP COLUMN s.y;
ALTER TABLE lake.nested ADD COLUMN s.y string;
ALTER TABLE lake.nested RENAME COLUMN l.element.n TO renamed;
ALTER TABLE lake.nested ALTER COLUMN m.value.k TYPE double;
INSERT INTO lake.nested VALUES (3, 'new a', (3, 'new y'), array(named_struct('renamed', 4)), map(), 'new b')""")
record("nested")

run("""
CREATE TABLE lake.keyed (id int, code string, region string) USING iceberg PARTITIONED BY (region) TBLPROPERTIES ('format-version'='2');
INSERT INTO lake.keyed SELECT id % 6, nullif(string(id % 4), '0'), array('east', 'west')[int(id / 12)] FROM range(24)""")
delete_keys("keyed", {"id": pa.array([1, 2], pa.int32())}, "region=east")
run("INSERT INTO lake.keyed VALUES (1, 'after', 'east'); ALTER TABLE lake.keyed DROP PARTITION FIELD region")
delete_keys("keyed", {"id": pa.array([4, 5], pa.int32()), "code": pa.array([None, "1"])}, None)
run("ALTER TABLE lake.keyed RENAME COLUMN code TO label")
record("keyed")

run(f"""
CREATE TABLE lake.vectors USING iceberg TBLPROPERTIES ('format-version'='3', {on_read}) AS SELECT id FROM range(300);
DELETE FROM lake.vectors WHERE id % 3 = 0 OR id BETWEEN 100 AND 250""")
literal = iceberg.expressions.Expressions.lit("none")
load("vectors").updateSchema().addColumn("note", iceberg.types.Types.StringType.get(), literal).commit()
record("vectors")

run("CREATE TABLE lake.avro USING iceberg TBLPROPERTIES ('write.format.default'='avro') AS SELECT 1 AS id")
print(json.dumps(expected))
