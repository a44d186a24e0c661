// Fills in the placeholders of a product's SQL.

import type { Place } from '../../support/errors.ts';
import { TrothError } from '../../support/errors.ts';
import { quoteName } from '../../support/sql-text.ts';
import { didYouMean } from '../../support/suggest.ts';
import { changesTable } from '../manifest/inputs-schema.ts';
import { connectorInputs, logicPlace, type Product, productInputs } from '../manifest/product.ts';
import { sqlLiteral } from '../manifest/to-contract.ts';
import { boundsOf, calendarOf, type Period } from '../partitions.ts';
import { splitAtComments } from './sql-comments.ts';

/** The product behind each `data_product` input, by the input's id. */
export type Upstreams = ReadonlyMap<string, Product>;

const partitionNames = ['partition_key', 'partition_start', 'partition_end'];
const intentCall = /^intent\(\s*['"](\w+)\.([\w-]+)['"]\s*(?:,\s*['"](\w+)['"]\s*)?\)$/;

/** A placeholder in a comment is left alone. */
function replacePlaceholders(sql: string, replace: (call: string, line: number) => string): string {
  let line = 1;
  const fill = (piece: string, index: number): string =>
    piece.replace(/\n|\{\{([^{}\n]*)\}\}/g, (found, call: string | undefined) => {
      if (call === undefined) line++;
      return call === undefined || index % 2 === 1 ? found : replace(call.trim(), line);
    });
  return splitAtComments(sql).map(fill).join('');
}

export function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split('\n').length;
}

function sourceOf(product: Product): string {
  return product.files.read(product.entrypoint) ?? '';
}

/** These questions are asked for every partition, and a deployed product never changes. */
function remembered(ask: (product: Product) => boolean): (product: Product) => boolean {
  const answers = new WeakMap<Product, boolean>();
  return (product) => {
    const answer = answers.get(product) ?? ask(product);
    answers.set(product, answer);
    return answer;
  };
}

/** Whether a run's result depends on its partition key. */
export const usesPartitionKey = remembered((product) => {
  if (productInputs(product).some((input) => input.partition_mapping !== 'all')) return true;
  if (product.runtime !== 'sql') {
    return calendarOf(product).field !== undefined || /partition_?(key|start|end)/i.test(sourceOf(product));
  }
  let found = false;
  replacePlaceholders(sourceOf(product), (call) => {
    found ||= partitionNames.includes(call);
    return '';
  });
  return found;
});

/** Whether the SQL uses the key only as the value of the partition column, and never to choose rows. */
export const onlyLabelsWithKey = remembered((product) => {
  const column = calendarOf(product).field?.name;
  if (product.runtime !== 'sql' || productInputs(product).some((input) => input.partition_mapping !== 'all'))
    return false;
  const marker = '\u{E000}';
  const uses = replacePlaceholders(sourceOf(product), (call) => (partitionNames.includes(call) ? marker : ''))
    .split(marker)
    .slice(1);
  const label = new RegExp(String.raw`^'\s*(::\s*\w+\s+|AS\s+\w+\s*\)\s*)?(AS\s+)?"?${column}\b`, 'i');
  return product.manifests.inputs.inputs.length > 0 && uses.every((after) => label.test(after));
});

/**
 * Whether a run that builds every partition at once leaves those that it has no rows for. That is the default where
 * the SQL cannot give earlier partitions again: it picks or dates rows by the clock, or reads only an input's changes.
 */
export const keepsAbsentPartitions = remembered((product) => {
  const [partitioning] = product.manifests.output.partitioning;
  if (partitioning?.on_absent !== undefined) return partitioning.on_absent === 'keep';
  const code = splitAtComments(sourceOf(product))
    .filter((_, index) => index % 2 === 0)
    .join(' ');
  const clockUses = code.matchAll(
    /\b(?:current_(?:date|timestamp)\b(?:\(\))?|(?:now|today)\(\))(?:\s*::\s*\w+)?(?:\s+AS\s+"?(\w+)\b"?(?!\s*\)))?/gi,
  );
  // A time that only fills another column, such as `now() AS loaded_at`, decides nothing.
  const followsClock = [...clockUses].some(
    ([, alias]) => alias === undefined || alias.toLowerCase() === partitioning?.field,
  );
  return followsClock || connectorInputs(product).some(({ id }) => code.toLowerCase().includes(changesTable(id)));
});

/** The logic's SQL with its placeholders filled in. Every line stays where it was. */
export function renderSql(product: Product, period: Period, upstreams: Upstreams): string {
  const [start, end] = boundsOf(period, calendarOf(product));
  const values = [period.key, start, end];
  return replacePlaceholders(sourceOf(product), (call, line) => {
    const place = logicPlace(product, line);
    if (/^intent\b/.test(call)) return expandIntent(call, product, upstreams, place);
    const value = values[partitionNames.indexOf(call)];
    if (value !== undefined) return value;
    throw new TrothError('template-unknown', `{{ ${call} }} is not a placeholder`, {
      place,
      hint: didYouMean(call, partitionNames) ?? `Use ${partitionNames.join(', ')} or intent('INTENT.TIER').`,
    });
  });
}

function expandIntent(call: string, product: Product, upstreams: Upstreams, place: Place): string {
  const refuse = (message: string, hint?: string): TrothError => new TrothError('XVAL-021', message, { place, hint });
  const [, name, tier = '', alias] = intentCall.exec(call) ?? [];
  if (name === undefined)
    throw refuse(`{{ ${call} }} names no tier`, "Write intent('INTENT.TIER'), or intent('INTENT.TIER', 'ALIAS').");
  const [input, another] = productInputs(product).filter((each) => each.semantic_contract?.intents.includes(name));
  if (!input) throw refuse(`intent "${name}" is in no input's semantic_contract`);
  if (another) throw refuse(`intent "${name}" is in the semantic_contract of both ${input.id} and ${another.id}`);
  const intent = upstreams.get(input.id)?.manifests.output.semantic_intents.find((each) => each.name === name);
  const members = intent && Object.hasOwn(intent.tiers, tier) ? intent.tiers[tier] : undefined;
  if (!intent || !members) {
    throw refuse(`${input.id} has no tier "${name}.${tier}"`, didYouMean(tier, Object.keys(intent?.tiers ?? {})));
  }
  const column = [alias ?? [], intent.column].flat().map(quoteName).join('.');
  return `(${column} IN (${members.map(sqlLiteral).join(', ')}))`;
}
