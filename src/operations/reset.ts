// Makes a product's connector inputs forget what they have read.

import { referenceTo } from '../products/catalog/lineage.ts';
import type { ProductContext } from '../products/context.ts';
import { Deployments } from '../products/deployments.ts';
import { connectorInputs } from '../products/manifest/product.ts';
import { resetInput } from '../products/run/input-state.ts';
import { holdTables } from '../scheduler/hold-tables.ts';
import { TrothError } from '../support/errors.ts';
import { audit, type OperationReport, type ProductRequest } from './operation.ts';

/** Without `input`, every connector input is reset. */
export async function reset(
  context: ProductContext,
  { product: reference, input }: ProductRequest & { input?: string | undefined },
): Promise<OperationReport & { inputs: string[] }> {
  const product = await (await Deployments.open(context.db)).named(reference);
  const declared = connectorInputs(product).map(({ id }) => id);
  // An input that a later version dropped may still have rows.
  const kept = await context.db
    .selectFrom('input_states')
    .select('input')
    .where((where) => where.and({ product: product.name, major: product.major }))
    .execute();
  const known = [...new Set([...declared, ...kept.map((row) => row.input)])];
  const inputs = known.filter((id) => input === undefined || id === input);
  if (inputs.length === 0) {
    throw new TrothError(
      'input-not-found',
      `${product.name} has no connector input${input === undefined ? '' : ` "${input}"`}`,
      {
        hint: known.length > 0 ? `It has ${known.join(', ')}.` : undefined,
      },
    );
  }
  await holdTables(context, [product], 'Reset', async () => {
    for (const id of inputs) await resetInput(context, product, id);
  });
  await audit(context, 'reset', `${referenceTo(product)}: ${inputs.join(', ')}`);
  return {
    inputs,
    messages: inputs.map((id) => `Reset ${id}. The next run of ${product.name} reads it from its start.`),
  };
}
