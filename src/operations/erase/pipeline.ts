// Erases rows from a pipeline's table: on request, or because a product that is being erased reads it.

import { snakeCase } from '../../ingest/naming.ts';
import { type Resource, sourceName } from '../../ingest/source-config.ts';
import { pipelineNames } from '../../ingest/warehouse/pipeline-names.ts';
import { connectPipeline } from '../../pipelines/deploy/run-deployed.ts';
import type { ConnectedPipeline } from '../../pipelines/stored-connections.ts';
import { Catalog } from '../../products/catalog/catalog.ts';
import { readersOfPipelines } from '../../products/catalog/pipeline-readers.ts';
import type { ProductContext } from '../../products/context.ts';
import { connectorInputs, type Product } from '../../products/manifest/product.ts';
import { recordAudit } from '../../registry/access/audit.ts';
import { compactStore } from '../../store/compact.ts';
import { TrothError } from '../../support/errors.ts';
import { didYouMean } from '../../support/suggest.ts';
import { withReachOf } from '../pipeline-reach.ts';
import { Erasure } from './erasure.ts';
import type { Selection } from './find-rows.ts';
import { selectionFor } from './kept-inputs.ts';
import { scrubRecords } from './records.ts';
import { describeErasure, type EraseReport, totalOf, withDownstream } from './report.ts';
import { type Choose, eraseFromWarehouse, type WarehouseFindings } from './warehouse.ts';

export interface TableErasure {
  /** A resource's table. It may be left out when there is only one. */
  table?: string | undefined;
  /** A condition on the table's columns. */
  where: string;
  dryRun?: boolean | undefined;
}

const findResource = ({ source }: ConnectedPipeline, table: string): Resource | undefined =>
  source.resources.find(({ name }) => [name, snakeCase(name)].includes(table));

function requireResource(connected: ConnectedPipeline, table: string | undefined): Resource {
  const { source } = connected;
  const names = source.resources.map(({ name }) => snakeCase(name));
  const resource = findResource(connected, table ?? names.join());
  if (resource) return resource;
  throw new TrothError('usage', `Name a table that ${sourceName(source)} loads with --table: ${names.join(', ')}`, {
    hint: table?.includes('__') ? "A child table's rows go with their parents." : table && didYouMean(table, names),
  });
}

/** For a pipeline whether it is deployed or not. */
export async function eraseTable(
  context: ProductContext,
  connected: ConnectedPipeline,
  { table, where: condition, dryRun = false }: TableErasure,
): Promise<EraseReport> {
  const { db, actor } = context;
  const [name, resource] = [sourceName(connected.source), requireResource(connected, table)];
  const choose: Choose = async (finder, rows) => {
    const fault = await finder.faultOn(rows, condition);
    if (fault) throw new TrothError('condition-invalid', `The condition does not fit ${resource.name}: ${fault}`);
    return { columns: [], condition };
  };
  const erasure = new Erasure(context, [condition]);
  try {
    let findings = await eraseFromWarehouse(erasure, connected, resource, choose, true);
    const subject = `${name}.${snakeCase(resource.name)}`;
    if (!dryRun) await recordAudit(db, { actor, action: 'pipeline.erase.start', subject });
    // First, while a repeat could still find the values in the copies.
    const records = await scrubRecords(db, name, erasure.values, dryRun);
    if (!dryRun) {
      findings = await eraseFromWarehouse(erasure, connected, resource, choose, false);
      await compactStore(context.store);
      await recordAudit(db, { actor, action: 'pipeline.erase', subject: `${subject}: ${totalOf(findings.copies)}` });
    }
    const readers = (await readersOfPipelines(db)).get(name) ?? [];
    const downstream = withDownstream(await Catalog.open(db), readers);
    const copies = findings.copies.map((copy) => ({ ...copy, product: `the pipeline ${name}` }));
    const report = { dryRun, copies, records, downstream };
    const messages = [
      ...describeErasure(report),
      ...findings.notes,
      ...downstream.map((each) => `${each} lies downstream and may hold these rows. Erase them there too.`),
      'A later run may bring back a row that is still in the source.',
    ];
    return { ...report, messages };
  } finally {
    erasure.scratch.remove();
  }
}

export function erasePipeline(
  context: ProductContext,
  request: TableErasure & { pipeline: string },
): Promise<EraseReport> {
  return withReachOf(context, request.pipeline, async (host, deployed) =>
    eraseTable(context, await connectPipeline(host, deployed), request),
  );
}

export interface FoundInPipeline extends WarehouseFindings {
  pipeline: string;
  /** It searches again, since the pipeline may have run in between. */
  remove?(): Promise<WarehouseFindings>;
}

/** The copies behind an input that reads a pipeline's table. `own` is as for the kept input. */
export async function findBehindInput(
  erasure: Erasure,
  product: Product,
  id: string,
  ofProduct: Selection,
  own: string | undefined,
): Promise<FoundInPipeline | undefined> {
  const input = connectorInputs(product).find((each) => each.id === id);
  if (input?.connection?.type !== 'pipeline' || own?.trim().toLowerCase() === 'false') return undefined;
  const { context } = erasure;
  const [{ name: pipeline }, { table = id, schema } = {}] = [input.connection, input.ingestion_config];
  if (!(await pipelineNames(context.db)).includes(pipeline)) {
    const note = `The pipeline ${pipeline} is not deployed. To reach its warehouse: troth erase --config pipeline.yml`;
    return { pipeline, copies: [], notes: [note] };
  }
  const connected = await withReachOf(context, pipeline, connectPipeline);
  const { bronze } = connected.pipeline.schemas;
  const resource = (schema ?? bronze) === bronze ? findResource(connected, table) : undefined;
  if (!resource) {
    const note = `${table} is made from other tables of the pipeline ${pipeline}. Erase the rows there: troth erase --pipeline ${pipeline} --table TABLE --where SQL`;
    return { pipeline, copies: [], notes: [note] };
  }
  const choose: Choose = (finder, rows, names) => selectionFor(finder, rows, names, product, id, ofProduct, own);
  const erase = (isDryRun: boolean) =>
    withReachOf(context, pipeline, () => eraseFromWarehouse(erasure, connected, resource, choose, isDryRun));
  return { pipeline, ...(await erase(true)), remove: () => erase(false) };
}
