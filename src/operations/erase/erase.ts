// Removes rows from every copy that Troth holds of a product. Every copy is searched before any is changed, and they
// are changed in an order that lets the same request finish the work after a kill.

import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { Catalog } from '../../products/catalog/catalog.ts';
import { downstreamOf, linksOf, referenceTo } from '../../products/catalog/lineage.ts';
import type { ProductContext } from '../../products/context.ts';
import { type Deployments, inRange, majorOf } from '../../products/deployments.ts';
import { columnsOf, connectorInputs, type Product } from '../../products/manifest/product.ts';
import { counted } from '../../report/wording.ts';
import { holdTables } from '../../scheduler/hold-tables.ts';
import { compactStore } from '../../store/compact.ts';
import { defaultTenant } from '../../store/open-store.ts';
import { TrothError } from '../../support/errors.ts';
import { audit, type OperationReport, type ProductRequest } from '../operation.ts';
import { clearRealtimeKeys } from '../serving-copies.ts';
import { Erasure, type FoundCopy } from './erasure.ts';
import { assertCondition, type Selection } from './find-rows.ts';
import { findInInput, keptInputsOf, unclearInput } from './kept-inputs.ts';
import { catchUpLookups, findInLookups } from './lookups.ts';
import { scrubRecords } from './records.ts';
import { findInRejected } from './rejected-rows.ts';
import { findInTable } from './table.ts';

export interface EraseRequest extends ProductRequest {
  /** A condition on the product's columns. */
  where: string;
  /** By input id: a condition on a kept input's own columns. */
  inputs?: Record<string, string> | undefined;
  dryRun?: boolean | undefined;
}

/** It holds none of the erased values, so that it can be logged and kept. */
export interface EraseReport extends OperationReport {
  dryRun: boolean;
  copies: { product: string; place: string; rows: number }[];
  /** Records of runs and incidents that had samples or quoted a value. */
  records: number;
  /** The majors that may hold rows made from these, as `name@major`. */
  downstream: string[];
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
  for (const product of majors) {
    const selection = { columns: await everyColumnOf(catalog.deployments, product), condition: request.where };
    const hint = majors.length > 1 ? 'Erase each major with a condition of its own, as NAME@MAJOR.' : undefined;
    await assertCondition(context, selection, referenceTo(product), hint);
    const ofMajor = await searchMajor(erasure, product, selection, request, product === newest);
    found.push(...ofMajor.map((copy) => ({ ...copy, product: referenceTo(product) })));
  }

  const subject = majors.map(referenceTo).join(', ');
  if (!dryRun) await audit(context, 'erase.start', subject);
  // First, while a repeat could still find the values in the copies.
  const records = await scrubRecords(context.db, newest.name, erasure.values, dryRun);
  const copies = found.map(({ product, place, rows }) => ({ product, place, rows }));
  if (!dryRun) {
    for (const copy of found) await copy.remove();
    // What `troth test --incremental` remembers may include keys, and is built again when it is needed.
    if (context.tenant === defaultTenant)
      rmSync(join(context.settings.home, 'incremental'), { recursive: true, force: true });
    await clearRealtimeKeys(context, newest);
    await compactStore(context.store);
    await audit(
      context,
      'erase',
      `${subject}: ${counted(
        copies.reduce((sum, { rows }) => sum + rows, 0),
        'row',
      )} in all copies`,
    );
  }
  const links = catalog.all.map(({ product }) => linksOf(catalog, product));
  const downstream = [...new Set(majors.flatMap((product) => downstreamOf(links, referenceTo(product))))];
  const report = { dryRun, copies, records, downstream };
  return {
    ...report,
    messages: [...describe(report), ...(await whatRemains(catalog.deployments, majors, downstream, erasure.values))],
  };
}

/** In the order of their removal: the current rows go after all that is found through their keys. */
async function searchMajor(
  erasure: Erasure,
  product: Product,
  byCondition: Selection,
  { inputs = {}, dryRun = false }: EraseRequest,
  withRejected: boolean,
): Promise<FoundCopy[]> {
  const catchUp = (): Promise<void> => catchUpLookups(erasure, product);
  if (!dryRun) await catchUp();
  const table = await findInTable(erasure, product, byCondition, dryRun);
  const selection = { ...byCondition, keys: table.keys };
  const ofInputs = new Map<string, FoundCopy>();
  for (const id of await keptInputsOf(erasure, product))
    ofInputs.set(id, await findInInput(erasure, product, id, selection, inputs[id]));
  const guessed = [...ofInputs].filter(([id, { rows }]) => rows > 0 && inputs[id] === undefined).map(([id]) => id);
  // Two inputs may each have an `id` 7. A text that both hold is hardly a coincidence.
  if (guessed[1] !== undefined && !byCondition.condition.includes("'")) {
    throw unclearInput(
      guessed[1],
      `The condition matches rows of the kept inputs ${guessed.join(' and ')}, where it may mean different things`,
    );
  }
  const rejected = withRejected ? [await findInRejected(erasure, product.name, selection)] : [];
  const history = await findInLookups(erasure, product, selection);
  return [...ofInputs.values(), ...rejected, table.earlier, table.current(catchUp), ...(history ? [history] : [])];
}

/** Earlier table versions may have columns that the running version lacks. */
async function everyColumnOf(deployments: Deployments, product: Product): Promise<Selection['columns']> {
  const versions = deployments.versions(product.name).filter(({ version }) => majorOf(version) === product.major);
  const columns = (await Promise.all(versions.reverse().map((each) => deployments.load(each)))).flatMap(columnsOf);
  return [...new Map(columns.map((column) => [column.name, column])).values()];
}

function describe({ dryRun, copies, records }: Omit<EraseReport, 'messages'>): string[] {
  const verb = dryRun ? 'Would erase' : 'Erased';
  const lines = copies
    .filter(({ rows }) => rows > 0)
    .map(({ product, place, rows }) => `${verb} ${counted(rows, 'row')} from ${place} of ${product}.`);
  if (lines.length === 0) lines.push('No copy holds such a row.');
  else if (copies.some(({ place, rows }) => rows > 0 && place.includes('table'))) {
    lines.push(`The table versions that held them ${dryRun ? 'could' : 'can'} no longer be read or restored.`);
  }
  if (records > 0)
    lines.push(`${verb} samples and quoted values from ${counted(records, 'record')} of runs and incidents.`);
  return lines;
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
