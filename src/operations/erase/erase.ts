// Removes rows from every copy that Troth holds of a product. Every copy is searched before any is changed, and they
// are changed in an order that lets the same request finish the work after a kill.

import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { Catalog } from '../../products/catalog/catalog.ts';
import { referenceTo } from '../../products/catalog/lineage.ts';
import { readersOfPipelines } from '../../products/catalog/pipeline-readers.ts';
import type { ProductContext } from '../../products/context.ts';
import { type Deployments, inRange, majorOf } from '../../products/deployments.ts';
import { columnsOf, connectorInputs, type Product } from '../../products/manifest/product.ts';
import { holdTables } from '../../scheduler/hold-tables.ts';
import { compactStore } from '../../store/compact.ts';
import { defaultTenant } from '../../store/open-store.ts';
import { TrothError } from '../../support/errors.ts';
import { audit, type ProductRequest } from '../operation.ts';
import { clearRealtimeKeys } from '../serving-copies.ts';
import { Erasure, type FoundCopy } from './erasure.ts';
import { assertCondition, type Selection } from './find-rows.ts';
import { findInInput, keptInputsOf, unclearInput } from './kept-inputs.ts';
import { catchUpLookups, findInLookups } from './lookups.ts';
import { type FoundInPipeline, findBehindInput } from './pipeline.ts';
import { scrubRecords } from './records.ts';
import { findInRejected } from './rejected-rows.ts';
import { describeErasure, type EraseReport, totalOf, withDownstream } from './report.ts';
import { findInTable } from './table.ts';

export interface EraseRequest extends ProductRequest {
  /** A condition on the product's columns. */
  where: string;
  /** By input id: a condition on a kept input's own columns. */
  inputs?: Record<string, string> | undefined;
  dryRun?: boolean | undefined;
}

/** A bare name stands for every major that was ever deployed, since an undeployed one keeps its table. */
export async function erase(context: ProductContext, request: EraseRequest): Promise<EraseReport> {
  const catalog = await Catalog.open(context.db);
  const [name = '', range = 'latest'] = request.product.split('@');
  const deployed = catalog.deployments.lastRun(name).filter(({ version }) => inRange(version, range));
  const majors = await Promise.all(deployed.map((each) => catalog.deployments.load(each)));
  if (majors.length === 0) throw catalog.unknown(request.product);
  const erasure = new Erasure(context, [request.where, ...Object.values(request.inputs ?? {})]);
  const work = (): Promise<EraseReport> => searchAndRemove(erasure, catalog, majors, request);
  try {
    return await (request.dryRun ? work() : holdTables(context, majors, 'Erasure', work));
  } finally {
    erasure.scratch.remove();
  }
}

async function searchAndRemove(
  erasure: Erasure,
  catalog: Catalog,
  majors: Product[],
  request: EraseRequest,
): Promise<EraseReport> {
  const { context } = erasure;
  const [newest] = majors as [Product];
  const dryRun = request.dryRun === true;
  const kept = (await Promise.all(majors.map((product) => keptInputsOf(erasure, product)))).flat();
  const unknown = Object.keys(request.inputs ?? {}).find((id) => !kept.includes(id));
  if (unknown !== undefined)
    throw new TrothError('input-not-found', `${newest.name} has no connector input "${unknown}"`);

  const found: (FoundCopy & { product: string })[] = [];
  const pipelines: FoundInPipeline[] = [];
  for (const product of majors) {
    const selection = { columns: await everyColumnOf(catalog.deployments, product), condition: request.where };
    const hint = majors.length > 1 ? 'Erase each major with a condition of its own, as NAME@MAJOR.' : undefined;
    await assertCondition(context, selection, referenceTo(product), hint);
    const ofMajor = await searchMajor(erasure, product, selection, request, product === newest);
    found.push(...ofMajor.copies.map((copy) => ({ ...copy, product: referenceTo(product) })));
    pipelines.push(...ofMajor.pipelines);
  }

  const subject = majors.map(referenceTo).join(', ');
  if (!dryRun) await audit(context, 'erase.start', subject);
  // First, while a repeat could still find the values in the copies.
  let records = 0;
  for (const name of new Set([newest.name, ...pipelines.map(({ pipeline }) => pipeline)]))
    records += await scrubRecords(context.db, name, erasure.values, dryRun);
  if (!dryRun) for (const each of pipelines) Object.assign(each, await each.remove?.());
  const copies = [
    ...pipelines.flatMap((each) => each.copies.map((copy) => ({ product: `the pipeline ${each.pipeline}`, ...copy }))),
    ...found.map(({ product, place, rows }) => ({ product, place, rows })),
  ];
  if (!dryRun) {
    for (const copy of found) await copy.remove();
    // What `troth test --incremental` remembers may include keys, and is built again when it is needed.
    if (context.tenant === defaultTenant)
      rmSync(join(context.settings.home, 'incremental'), { recursive: true, force: true });
    await clearRealtimeKeys(context, newest);
    await compactStore(context.store);
    await audit(context, 'erase', `${subject}: ${totalOf(copies)}`);
  }
  const [own, readers] = [majors.map(referenceTo), await readersOfPipelines(context.db)];
  const reached = [...own, ...pipelines.flatMap(({ pipeline }) => readers.get(pipeline) ?? [])];
  const downstream = withDownstream(catalog, reached).filter((reference) => !own.includes(reference));
  const report = { dryRun, copies, records, downstream };
  const messages = [
    ...describeErasure(report),
    ...new Set(pipelines.flatMap(({ notes }) => notes)),
    ...(await whatRemains(catalog.deployments, majors, downstream, erasure.values)),
  ];
  return { ...report, messages };
}

/** In the order of their removal: the current rows go after all that is found through their keys. */
async function searchMajor(
  erasure: Erasure,
  product: Product,
  byCondition: Selection,
  { inputs = {}, dryRun = false }: EraseRequest,
  withRejected: boolean,
): Promise<{ copies: FoundCopy[]; pipelines: FoundInPipeline[] }> {
  const catchUp = (): Promise<void> => catchUpLookups(erasure, product);
  if (!dryRun) await catchUp();
  const table = await findInTable(erasure, product, byCondition, dryRun);
  const selection = { ...byCondition, keys: table.keys };
  const ofInputs: FoundCopy[] = [];
  const [pipelines, guessed]: [FoundInPipeline[], string[]] = [[], []];
  for (const id of await keptInputsOf(erasure, product)) {
    const kept = await findInInput(erasure, product, id, selection, inputs[id]);
    const behind = await findBehindInput(erasure, product, id, selection, inputs[id]);
    ofInputs.push(kept);
    if (behind) pipelines.push(behind);
    if (inputs[id] === undefined && [kept, ...(behind?.copies ?? [])].some(({ rows }) => rows > 0)) guessed.push(id);
  }
  // Two inputs may each have an `id` 7. A text that both hold is hardly a coincidence.
  if (guessed[1] !== undefined && !byCondition.condition.includes("'")) {
    throw unclearInput(
      guessed[1],
      `The condition matches rows of the kept inputs ${guessed.join(' and ')}, where it may mean different things`,
    );
  }
  const rejected = withRejected ? [await findInRejected(erasure, product.name, selection)] : [];
  const history = await findInLookups(erasure, product, selection);
  const copies = [...ofInputs, ...rejected, table.earlier, table.current(catchUp), ...(history ? [history] : [])];
  return { copies, pipelines };
}

/** Earlier table versions may have columns that the running version lacks. */
async function everyColumnOf(deployments: Deployments, product: Product): Promise<Selection['columns']> {
  const versions = deployments.versions(product.name).filter(({ version }) => majorOf(version) === product.major);
  const columns = (await Promise.all(versions.reverse().map((each) => deployments.load(each)))).flatMap(columnsOf);
  return [...new Map(columns.map((column) => [column.name, column])).values()];
}

/** The copies that are not Troth's to change. */
async function whatRemains(
  deployments: Deployments,
  majors: Product[],
  downstream: string[],
  values: Set<string>,
): Promise<string[]> {
  const [{ name }] = majors as [Product];
  const lines = downstream.map(
    (reference) =>
      `${reference} lies downstream and may hold rows made from these. Erase them there too. To only rebuild its table and drop its earlier versions: troth run ${reference} --stale --upstream && troth vacuum ${reference} --retain 0s`,
  );
  for (const deployment of deployments.versions(name)) {
    const product = await deployments.load(deployment);
    for (const { connection } of connectorInputs(product)) {
      const text = connection?.type === 'file' ? product.files.read(connection.path) : undefined;
      if (connection?.type === 'file' && [...values].some((value) => text?.includes(value))) {
        lines.push(
          `The file ${connection.path} was deployed with ${name} ${product.version}, holds an erased value, and stays in the store.`,
        );
      }
    }
  }
  const sources = new Set(majors.flatMap(connectorInputs).map(({ id, connector_ref }) => connector_ref ?? id));
  if (sources.size > 0) lines.push(`A later run brings back any row that is still in ${[...sources].join(' or ')}.`);
  return lines;
}
