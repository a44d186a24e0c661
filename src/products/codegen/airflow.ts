// Generates Airflow DAGs.

import { type CodegenOptions, cronOf, type Job, type JobInput, triggersOf, zoneOf } from './jobs.ts';
import { pythonLiteral, pythonTable, runTroth } from './python.ts';

/** Whether a partition of the input calls for the partition with the same key. */
function sharesKeys({ calendar }: Job, { job, mapping }: JobInput): boolean {
  if (!calendar || calendar.granularity !== job.calendar?.granularity) return false;
  return mapping === 'same_period' || (mapping === 'same_day' && calendar.granularity !== 'hour');
}

/** A module for Airflow 3's DAG folder, with a DAG for each job. */
export function airflowModule(jobs: Job[], { tenant }: CodegenOptions): string {
  const idOf = ({ domain, name }: Job): string => [tenant, domain, name].join('.');
  const rows = jobs.map((job) => {
    const { description, owner } = job.product.manifests.product.metadata;
    const triggers = triggersOf(job);
    return {
      id: idOf(job),
      reference: job.reference,
      description,
      owner,
      domain: job.domain,
      period: job.calendar && { unit: job.calendar.granularity, timezone: job.calendar.zone },
      triggers: triggers.jobs.map(idOf),
      needs_all: triggers.needsAll,
      takes_keys_of: job.inputs.filter((input) => sharesKeys(job, input)).map((input) => idOf(input.job)),
      cron: cronOf(job),
      timezone: zoneOf(job),
    };
  });
  return `"""Airflow DAGs, written by troth codegen. Change the manifests and write them again."""

import json
import os
import subprocess
from typing import Any

import pendulum
from airflow.exceptions import AirflowFailException, AirflowSkipException
from airflow.sdk import DAG, Asset, AssetAll, AssetAny, Param, task
from airflow.timetables.trigger import CronTriggerTimetable

TENANT = ${pythonLiteral(tenant)}
PRODUCTS: list[dict[str, Any]] = ${pythonTable(rows)}
KEY_FORMATS = {"hour": "%Y-%m-%dT%H", "day": "%Y-%m-%d", "month": "%Y-%m", "year": "%Y"}


${runTroth}


def partitions_of(product: dict[str, Any], context: dict[str, Any]) -> list[str | None]:
    """The one asked for, or those that the inputs published, or the last that was complete when the run came due."""
    if context["params"]["partition"]:
        return [context["params"]["partition"]]
    if not product["period"]:
        return [None]
    events = context["triggering_asset_events"]
    heard = [event for asset in events if asset.name in product["takes_keys_of"] for event in events[asset]]
    if keys := {key for event in heard for key in event.extra.get("partitions", [])}:
        return sorted(keys)
    unit, run = product["period"]["unit"], context["dag_run"]
    due = pendulum.instance(run.logical_date or run.run_after).in_timezone(product["period"]["timezone"])
    return [due.start_of(unit).subtract(seconds=1).strftime(KEY_FORMATS[unit])]


def schedule_of(product: dict[str, Any]) -> Any:
    if product["cron"]:
        return CronTriggerTimetable(product["cron"], timezone=product["timezone"])
    if product["triggers"]:
        return (AssetAll if product["needs_all"] else AssetAny)(*map(Asset, product["triggers"]))
    return None


def product_dag(product: dict[str, Any]) -> DAG:
    asset = Asset(product["id"])
    with DAG(
        product["id"],
        description=product["description"],
        schedule=schedule_of(product),
        catchup=False,
        max_active_runs=1,
        default_args={"owner": product["owner"], "retries": 0},
        params={"partition": Param(None, type=["null", "string"], description="The key of the partition to run")},
        tags=["troth", f"tenant:{TENANT}", f"domain:{product['domain']}"],
    ) as dag:

        @task(outlets=[asset])
        def run(**context: Any) -> None:
            runs = [run_troth(product["reference"], key) for key in partitions_of(product, context)]
            if faults := [run["reason"] for run in runs if run["status"] not in ("published", "skipped")]:
                raise AirflowFailException("; ".join(faults))
            published = [run for run in runs if run["status"] == "published"]
            if not published:
                raise AirflowSkipException(runs[0]["reason"])
            keys = [run["partition"] for run in published if run["partition"]]
            context["outlet_events"][asset].extra = {"partitions": keys, "table_version": published[-1]["tableVersion"]}

        run()
    return dag


globals().update({f"dag_{index}": product_dag(product) for index, product in enumerate(PRODUCTS)})
`;
}
