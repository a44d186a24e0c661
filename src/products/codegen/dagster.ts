// Generates Dagster definitions.

import { periodAt } from '../partitions.ts';
import { type CodegenOptions, cronOf, type Job, type JobInput, triggersOf, zoneOf } from './jobs.ts';
import { pythonLiteral, pythonTable, runTroth } from './python.ts';

const windows = {
  hour: { cron_schedule: '0 * * * *', fmt: '%Y-%m-%dT%H' },
  day: { cron_schedule: '0 0 * * *', fmt: '%Y-%m-%d' },
  month: { cron_schedule: '0 0 1 * *', fmt: '%Y-%m' },
  year: { cron_schedule: '0 0 1 1 *', fmt: '%Y' },
};

/** Dagster maps time windows only within one zone. Any other input is followed by its last partition. */
function mappingOf({ calendar }: Job, { job, mapping }: JobInput): string | undefined {
  if (!job.calendar) return undefined;
  if (mapping === 'all' || calendar?.zone !== job.calendar.zone) return 'last';
  return mapping === 'previous_period' ? 'previous' : 'same';
}

/** A module of Dagster definitions, with an asset for each job. */
export function dagsterModule(jobs: Job[], { tenant, start }: CodegenOptions): string {
  const keyOf = ({ domain, name }: Job): string[] => [tenant, domain, name];
  const rows = jobs.map((job) => {
    const { product, calendar } = job;
    const { description, owner, classification } = product.manifests.product.metadata;
    return {
      key: keyOf(job),
      reference: job.reference,
      version: product.version,
      description,
      metadata: { owner, classification },
      partitions: calendar && {
        ...windows[calendar.granularity],
        start: periodAt(Date.parse(start), calendar).key,
        timezone: calendar.zone,
      },
      inputs: job.inputs.map((input) => ({ key: keyOf(input.job), mapping: mappingOf(job, input) })),
      triggers: triggersOf(job).jobs.map(keyOf),
      cron: cronOf(job),
      timezone: zoneOf(job),
    };
  });
  return `"""Dagster definitions, written by troth codegen. Change the manifests and write them again."""

import json
import os
import subprocess
from collections.abc import Iterator
from typing import Any

import dagster as dg

TENANT = ${pythonLiteral(tenant)}
PRODUCTS: list[dict[str, Any]] = ${pythonTable(rows)}
MAPPINGS = {
    "last": dg.LastPartitionMapping(),
    "same": dg.TimeWindowPartitionMapping(),
    "previous": dg.TimeWindowPartitionMapping(start_offset=-1, end_offset=-1),
}


${runTroth}


def product_asset(product: dict[str, Any]) -> dg.AssetsDefinition:
    triggers = dg.AssetSelection.assets(*map(dg.AssetKey, product["triggers"]))

    @dg.asset(
        key=product["key"],
        description=product["description"],
        metadata=product["metadata"],
        code_version=product["version"],
        group_name=product["key"][1].replace("-", "_"),
        deps=[dg.AssetDep(dep["key"], partition_mapping=MAPPINGS.get(dep["mapping"])) for dep in product["inputs"]],
        partitions_def=product["partitions"] and dg.TimeWindowPartitionsDefinition(**product["partitions"]),
        automation_condition=dg.AutomationCondition.eager().allow(triggers) if product["triggers"] else None,
        output_required=False,
    )
    def materialise(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[Any]]:
        run = run_troth(product["reference"], context.partition_key if product["partitions"] else None)
        if run["status"] == "published":
            yield dg.MaterializeResult(metadata={"rows": run["rowCount"], "table_version": run["tableVersion"]})
        elif run["status"] == "skipped":
            context.log.info("Skipped, since %s", run["reason"])
        else:
            raise dg.Failure(run["reason"], allow_retries=False)

    return materialise


def product_schedule(product: dict[str, Any], asset: dg.AssetsDefinition) -> dg.ScheduleDefinition:
    name = "__".join(product["key"]).replace("-", "_")

    def request(context: dg.ScheduleEvaluationContext) -> dg.RunRequest:
        partitions = asset.partitions_def
        with dg.partition_loading_context(effective_dt=context.scheduled_execution_time):
            return dg.RunRequest(partition_key=partitions.get_last_partition_key() if partitions else None)

    return dg.ScheduleDefinition(
        name=name,
        job=dg.define_asset_job(f"{name}__job", selection=[asset]),
        cron_schedule=product["cron"],
        execution_timezone=product["timezone"],
        execution_fn=request,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )


assets = [product_asset(product) for product in PRODUCTS]
defs = dg.Definitions(
    assets=assets,
    schedules=[product_schedule(product, asset) for product, asset in zip(PRODUCTS, assets) if product["cron"]],
    sensors=[
        dg.AutomationConditionSensorDefinition(
            f"{TENANT.replace('-', '_')}__events",
            target=dg.AssetSelection.assets(*assets),
            default_status=dg.DefaultSensorStatus.RUNNING,
        )
    ],
)
`;
}
