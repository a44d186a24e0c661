// The rules on `product.yaml` and `output.yaml`.

import { didYouMean } from '../../../support/suggest.ts';
import { isNumeric, suitsType, typeOf } from '../../manifest/column-type.ts';
import { outranks, taxonomy } from '../../manifest/fields.ts';
import { columnNamed, columnsOf, type Product, placeOf, primaryKeyOf } from '../../manifest/product.ts';
import { type Findings, repeatsIn } from '../findings.ts';

/** The rules that need nothing but the product's own `product.yaml` and `output.yaml`. */
export function checkOutput(product: Product, findings: Findings): void {
  checkRoles(product, findings);
  checkReservedNames(product, findings);
  checkClassification(product, findings);
  checkIntents(product, findings);
}

const placeIn = (product: Product, ...path: PropertyKey[]) => placeOf(product, 'output', 'schema', ...path);

function checkRoles(product: Product, findings: Findings): void {
  const columns = columnsOf(product);
  const identity = findings.rule('Column roles', 'XVAL-012');
  const measures = findings.rule('Column roles', 'XVAL-013');
  const deprecation = findings.rule('Column roles', 'XVAL-023');
  const key = findings.rule('Column roles', 'primary-key');
  const names = findings.rule('Column roles', 'column-names');
  if (!columns.some((column) => column.role === 'identity')) {
    identity.error(placeIn(product), 'no column with role: identity');
  }
  if (primaryKeyOf(product).length === 0) key.error(placeIn(product), 'no column with primary_key: true');
  for (const index of repeatsIn(columns.map((column) => column.name))) {
    names.error(placeIn(product, index, 'name'), `column "${columns[index]?.name}" is declared twice`);
  }
  for (const [index, column] of columns.entries()) {
    if (column.role === 'measure' && !isNumeric(typeOf(column))) {
      measures.error(placeIn(product, index, 'type'), `measure "${column.name}" must be numeric (got: ${column.type})`);
    }
    if (column.role === 'identity' && column.deprecated) {
      deprecation.error(placeIn(product, index, 'deprecated'), `identity column "${column.name}" cannot be deprecated`);
    }
    if (column.primary_key && column.nullable) {
      key.error(placeIn(product, index, 'nullable'), `key column "${column.name}" cannot be nullable`);
    }
  }
}

function checkReservedNames(product: Product, findings: Findings): void {
  const correction = findings.rule('Reserved columns', 'XVAL-028');
  const restatement = findings.rule('Reserved columns', 'XVAL-029');
  const domain = findings.rule('Reserved columns', 'XVAL-030');
  for (const [index, column] of columnsOf(product).entries()) {
    if (column.name === '_restatement_period' && !columnNamed(product, '_correction_of')) {
      restatement.error(placeIn(product, index), 'reserved column "_restatement_period" requires "_correction_of"');
    }
    if (column.name !== '_correction_of') continue;
    for (const [key, wanted, actual] of [
      ['type', 'string', typeOf(column).kind],
      ['role', 'attribute', column.role],
    ] as const) {
      if (actual === wanted) continue;
      const message = `reserved column "_correction_of" must have ${key}: ${wanted} (got: ${column[key]})`;
      correction.error(placeIn(product, index, key), message);
    }
  }
  if (product.manifests.product.metadata.domain === '_platform') {
    domain.error(placeOf(product, 'product', 'metadata', 'domain'), 'the domain "_platform" is reserved');
  }
}

function checkClassification(product: Product, findings: Findings): void {
  const allOrNone = findings.rule('Classification', 'XVAL-031');
  const ceiling = findings.rule('Classification', 'XVAL-032');
  const known = findings.rule('Classification', 'XVAL-033');
  const columns = columnsOf(product);
  if (columns.every((column) => column.classification === undefined)) return;
  const own = product.manifests.product.metadata.classification;
  for (const [index, { name, classification }] of columns.entries()) {
    const level = taxonomy.get(classification ?? '');
    const place = placeIn(product, index, 'classification');
    if (classification === undefined) {
      allOrNone.error(place, `column "${name}" has no classification, and other columns have one`);
    } else if (!level) {
      const hint = didYouMean(classification, taxonomy.keys()) ?? `Use one of ${[...taxonomy.keys()].join(', ')}.`;
      known.error(place, `classification "${classification}" of column "${name}" is not in the taxonomy`, hint);
    } else if (outranks(level, own)) {
      const message = `the product is ${own}, but column "${name}" is ${classification}`;
      ceiling.error(placeOf(product, 'product', 'metadata', 'classification'), message, `Raise it to ${level}.`);
    }
  }
}

function checkIntents(product: Product, findings: Findings): void {
  const columns = findings.rule('Cross-references', 'XVAL-018');
  const values = findings.rule('Cross-references', 'XVAL-022');
  const intents = product.manifests.output.semantic_intents;
  const at = (...path: PropertyKey[]) => placeOf(product, 'output', 'semantic_intents', ...path);
  for (const index of repeatsIn(intents.map((intent) => intent.name))) {
    columns.error(at(index, 'name'), `intent "${intents[index]?.name}" is declared twice`);
  }
  for (const [index, intent] of intents.entries()) {
    const column = columnNamed(product, intent.column);
    if (!column) {
      const hint = didYouMean(
        intent.column,
        columnsOf(product).map(({ name }) => name),
      );
      columns.error(
        at(index, 'column'),
        `intent "${intent.name}" references "${intent.column}" not in the schema`,
        hint,
      );
      continue;
    }
    for (const [tier, members] of Object.entries(intent.tiers)) {
      for (const [position, value] of members.entries()) {
        if (suitsType(value, typeOf(column))) continue;
        const message = `tier "${tier}" holds ${JSON.stringify(value)}, which is not a value of type ${column.type}`;
        values.error(at(index, 'tiers', tier, position), message);
      }
    }
  }
}
