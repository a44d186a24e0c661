// What a deploy tells its user about inputs that moved, consumers that stayed and rows that are now outdated.

import { counted } from '../report/wording.ts';
import { describeError } from '../support/errors.ts';
import { referenceTo } from './catalog/lineage.ts';
import type { ProductContext } from './context.ts';
import { Deployments, inRange } from './deployments.ts';
import { canRebuildHistory, isBuiltByPartition } from './freshness/input-changes.ts';
import { LakeView, logicHashOf } from './freshness/provenance.ts';
import { sunsetOf } from './lifecycle.ts';
import type { Product } from './manifest/product.ts';
import { Binder } from './validate/bind-logic.ts';
import { faultOnVersion, readersOf } from './validate/rules/consumers.ts';

/** For each of the products that there is something to say about. */
export async function deployNotes(
  context: ProductContext,
  before: Deployments,
  deployed: Product[],
): Promise<Map<Product, string[]>> {
  const [after, lake] = [await Deployments.open(context.db), new LakeView(context)];
  const notes = new Map<Product, string[]>();
  for (const product of deployed.filter(({ name }) => before.current(name).length > 0)) {
    const earlier = await before.find(product.name, String(product.major));
    const lines = earlier
      ? [...(await movedInputs(before, after, earlier, product)), ...(await outdatedRows(lake, product))]
      : await stayingConsumers(after, product);
    if (lines.length > 0) notes.set(product, lines);
  }
  return notes;
}

async function movedInputs(
  before: Deployments,
  after: Deployments,
  earlier: Product,
  product: Product,
): Promise<string[]> {
  const was = await before.inputsOf(earlier);
  return [...(await after.inputsOf(product))].flatMap(([name, input]) => {
    const old = was.get(name);
    return old && old.major !== input.major
      ? `It now reads ${referenceTo(input)}, in place of ${referenceTo(old)}.`
      : [];
  });
}

async function stayingConsumers(deployments: Deployments, product: Product): Promise<string[]> {
  const staying = (await readersOf(deployments, product.name)).filter(({ reads }) => reads.major < product.major);
  if (staying.length === 0) return [];
  const binder = await Binder.open();
  try {
    const lines: string[] = [];
    for (const reader of staying) {
      const { consumer, reads, range } = reader;
      const retires = sunsetOf(deployments, reads)?.retiresAt.toISOString().slice(0, 10);
      const fault = await faultOnVersion(binder, deployments, reader, product);
      const until = inRange(product.version, range) ? ' until it is deployed again' : '';
      const advice = fault ? `It must change first: ${fault}` : `Its SQL and contract tests fit ${product.version}`;
      lines.push(
        `${consumer.name} stays on ${referenceTo(reads)}${until}; that major retires on ${retires}. ${advice}.`,
      );
    }
    return lines;
  } finally {
    binder.close();
  }
}

/** The version runs by now, so a lake that cannot be read must not make its change look as if it had failed. */
export async function outdatedRows(lake: LakeView, product: Product): Promise<string[]> {
  try {
    const { contents } = await lake.table(product);
    const count = [...contents.values()].filter(
      ({ provenance }) => provenance && provenance.logicHash !== logicHashOf(product),
    ).length;
    if (count === 0) return [];
    const what = isBuiltByPartition(product) ? counted(count, 'partition') : 'its rows';
    const flags = canRebuildHistory(product) ? '--stale' : '--from KEY --to KEY';
    return [`Other logic built ${what}. To rebuild: troth run ${referenceTo(product)} ${flags}`];
  } catch (error) {
    return [`Its table could not be read: ${describeError(error)}`];
  }
}
