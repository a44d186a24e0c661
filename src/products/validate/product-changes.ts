// The changes between two versions of a product.

import { type Change, diffContracts } from '../../contract/diff/diff-contracts.ts';
import type { Contract } from '../../contract/model.ts';
import type { Place } from '../../support/errors.ts';
import { formatType, holds, typeOf } from '../manifest/column-type.ts';
import { outranks } from '../manifest/fields.ts';
import { isRequired } from '../manifest/output-schema.ts';
import { columnNamed, columnsOf, type Product, placeOf } from '../manifest/product.ts';
import { hashOf } from '../manifest/snapshot.ts';
import { contractOf } from '../manifest/to-contract.ts';
import { calendarOf } from '../partitions.ts';

export const bumps = ['none', 'patch', 'minor', 'major'] as const;
export type Bump = (typeof bumps)[number];

export interface ProductChange {
  bump: Bump;
  message: string;
  place: Place;
  /** A quality check promises less than it did. */
  loosens?: boolean;
}

/** Each column's type is its product type, which says more than the model's logical one. */
function comparable(product: Product, part: 'columns' | 'rules'): Contract {
  const contract = contractOf(product);
  const columns = columnsOf(product).map((column) => ({
    name: column.name,
    tags: [],
    ...(part === 'columns' && { physicalType: formatType(typeOf(column)), required: isRequired(column) }),
  }));
  const tables = contract.tables.map((table) => ({
    ...table,
    name: 'output',
    columns,
    ...(part === 'columns' ? { rules: [] } : { primaryKey: [] }),
  }));
  return { ...contract, tables };
}

/** What the one differ finds, and the manifests' other differences, each with the bump that it calls for. */
export function productChanges(old: Product, next: Product): ProductChange[] {
  const diff = (part: 'columns' | 'rules'): Change[] => diffContracts(comparable(old, part), comparable(next, part));
  const checks = diff('rules')
    .filter(({ path }) => !/^schema\.columns\.\w+$/.test(path))
    .map(
      ({ path, message, severity, kind, place }): ProductChange => ({
        bump: 'patch',
        message: `${path}: ${message}`,
        place: (kind !== 'removed' && place) || placeOf(next, 'quality', 'checks'),
        loosens: severity === 'BREAKING',
      }),
    );
  const changes = [
    ...diff('columns').map((change) => schemaChange(change, old, next)),
    ...checks,
    ...otherChanges(old, next),
  ];
  if (changes.length > 0 || hashOf(old) === hashOf(next)) return changes;
  return [
    {
      bump: 'patch',
      message: 'the logic or the manifests changed',
      place: placeOf(next, 'product', 'metadata', 'version'),
    },
  ];
}

function schemaChange({ path, message, kind, severity }: Change, old: Product, next: Product): ProductChange {
  const [, name = '', aspect] = /^schema\.columns\.(\w+)(?:\.(\w+))?$/.exec(path) ?? [];
  const [before, after] = [columnNamed(old, name), columnNamed(next, name)];
  const place = placeOf(next, 'output', 'schema', ...(after ? [columnsOf(next).indexOf(after)] : []));
  if (aspect === 'physical_type' && before && after) {
    const isWider = holds(typeOf(after), typeOf(before));
    return {
      bump: isWider ? 'minor' : 'major',
      message: `"${name}" ${isWider ? 'widened' : 'changed'} from ${before.type} to ${after.type}`,
      place,
    };
  }
  if (!aspect && kind === 'added' && after) {
    // Rows that are already published have no value for it.
    return isRequired(after)
      ? { bump: 'major', message: `non-nullable column "${name}" added`, place }
      : { bump: 'minor', message: `nullable column "${name}" added`, place };
  }
  const isMajor = severity === 'BREAKING' || path === 'schema.primary_key';
  return {
    bump: isMajor ? 'major' : 'minor',
    message: name ? `"${name}": ${message}` : `primary key: ${message}`,
    place,
  };
}

function otherChanges(old: Product, next: Product): ProductChange[] {
  const changes: ProductChange[] = [];
  const compare = (place: Place, of: (product: Product) => string[]): void => {
    const [before, after] = [of(old), of(next)];
    for (const item of before)
      if (!after.includes(item)) changes.push({ bump: 'major', message: `${item} removed`, place });
    for (const item of after)
      if (!before.includes(item)) changes.push({ bump: 'minor', message: `${item} added`, place });
  };
  compare(placeOf(next, 'serving', 'endpoints'), ({ manifests }) =>
    manifests.serving.endpoints.map(({ type }) => `${type} endpoint`),
  );
  compare(placeOf(next, 'output', 'semantic_intents'), ({ manifests }) =>
    manifests.output.semantic_intents.flatMap(({ name, tiers }) =>
      Object.keys(tiers).map((tier) => `tier ${name}.${tier}`),
    ),
  );
  const [before, after] = [old, next].map((product) => {
    const { field, granularity, zone } = calendarOf(product);
    return JSON.stringify(field && [field, granularity, field.kind === 'timestamp' && zone]);
  });
  if (before !== after)
    changes.push({
      bump: 'major',
      message: 'the partitioning changed',
      place: placeOf(next, 'output', 'partitioning'),
    });
  const [was, is] = [old.manifests.product.metadata.classification, next.manifests.product.metadata.classification];
  if (was !== is) {
    const place = placeOf(next, 'product', 'metadata', 'classification');
    changes.push({
      bump: 'patch',
      message: `classification changed from ${was} to ${is}`,
      place,
      loosens: outranks(was, is),
    });
  }
  return changes;
}
