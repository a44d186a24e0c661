// Reads the fields of a DCS model.

import { TrothError } from '../../support/errors.ts';
import { didYouMean } from '../../support/suggest.ts';
import type { YamlNode } from '../../support/yaml/node.ts';
import { boundNames, constrain, copyConstraints, readValues } from '../constraints.ts';
import { stated } from '../fields.ts';
import type { Findings } from '../findings.ts';
import { mapEntryRule } from '../map-entries.ts';
import { type Column, isSensitive, itemsStep, type LogicalType, type Table } from '../model.ts';
import { noRows } from '../odcs/read-metric.ts';
import { readQuality } from '../odcs/read-quality.ts';
import type { Relationship } from '../odcs/read-relationships.ts';
import type { RuleInfo } from '../rules.ts';
import type { ColumnPath } from '../scalars.ts';
import { type Layer, layersOf, type ReadLinkedFile } from './references.ts';
import type { DcsField } from './schema.ts';

const typeNames: [LogicalType | undefined, string[]][] = [
  ['string', ['string', 'text', 'varchar']],
  ['integer', ['int', 'integer', 'long', 'bigint']],
  ['number', ['number', 'decimal', 'numeric', 'float', 'double']],
  ['boolean', ['boolean']],
  ['date', ['date']],
  ['time', ['time']],
  ['timestamp', ['timestamp', 'timestamp_tz', 'timestamp_ntz']],
  ['array', ['array']],
  ['object', ['object', 'record', 'struct']],
  ['map', ['map']],
  [undefined, ['bytes', 'variant', 'json', 'null']],
];
const logicalTypes = new Map(typeNames.flatMap(([type, names]) => names.map((name) => [name, type] as const)));

/** Real types that are a letter or two from a DCS one, and so no misspelling. */
const databaseTypes = /\d$|^(n(varchar|text)|u(int|integer|bigint)|byte|jsonb|timestamp_?[ln]?tz)$/;

const plainConstraints = [
  ...boundNames,
  ...(['required', 'unique', 'format', 'precision', 'scale', 'minLength', 'maxLength', 'pattern'] as const),
];

// A definition can hold itself, or double at each level.
const limits = { depth: 50, fields: 100_000 };

export interface ModelScope {
  table: Table;
  links: Relationship[];
  /** The server types of the contract, which choose among `config.<type>Type` and `config.<type>Table`. */
  engines: string[];
  readLinkedFile: ReadLinkedFile | undefined;
  findings: Findings;
  fieldsRead: { count: number };
}

export function configured(config: unknown, engines: string[], suffix: 'Type' | 'Table'): string | undefined {
  const values = engines.map((engine) => (config as Record<string, unknown> | null | undefined)?.[engine + suffix]);
  return values.find((value) => typeof value === 'string');
}

export function readFields(fields: YamlNode, root: YamlNode, parent: ColumnPath, scope: ModelScope): Column[] {
  return Object.keys(fields.value ?? {}).map((name) =>
    readField({ node: fields.at([name]) as Layer['node'], root }, [...parent, name], scope),
  );
}

function readField(field: Layer, path: ColumnPath, scope: ModelScope): Column {
  const { table, findings } = scope;
  const { place } = field.node;
  if (path.length > limits.depth || ++scope.fieldsRead.count > limits.fields) {
    const message = `The definitions expand to more than ${limits.fields} fields or ${limits.depth} levels`;
    throw new TrothError('contract-too-large', message, { place });
  }
  const { layers, fault } = layersOf(field, scope.readLinkedFile);
  const holderOf = (key: keyof DcsField): Layer =>
    layers.find(({ node }) => (node.value?.[key] ?? undefined) !== undefined) ?? field;
  const get = <Key extends keyof DcsField>(key: Key) => holderOf(key).node.get(key);
  const info = (node: YamlNode): RuleInfo => ({
    category: 'quality',
    severity: 'error',
    tags: [],
    column: path,
    place: node.place,
  });

  const column: Column = {
    name: path.at(-1) === itemsStep ? 'items' : (path.at(-1) ?? ''),
    ...stated({ description: get('description').value, classification: get('classification').value }),
    tags: get('tags').value ?? [],
    place,
  };
  if (get('pii').value && !isSensitive(column)) column.classification = 'pii';
  if (fault) {
    findings.flaw('invalid-reference', fault, field.node.get('$ref').place);
    table.rules.push({ ...info(field.node), kind: 'broken', type: 'field_definition', reason: fault });
  }
  readType(column, get('type'), findings);
  constrain(column, 'physicalType', configured(get('config').value, scope.engines, 'Type'), get('config'));
  for (const { node } of layers.toReversed()) copyConstraints(column, node, plainConstraints);

  const key = get('primaryKey').value ? get('primaryKey') : get('primary');
  if (key.value && path.length === 1) {
    table.primaryKey.push(column.name);
    column.places = { ...column.places, primaryKey: key.place };
  } else if (key.value) constrain(column, 'required', true, key);
  if (get('enum').value?.length) {
    const validValues = readValues(get('enum'), column.logicalType);
    table.rules.push({ ...info(get('enum')), kind: 'invalidValues', validValues, threshold: noRows, unit: 'rows' });
  }
  const references = get('references');
  if (references.value) scope.links.push({ column: path, to: references.value, place: references.place });
  table.rules.push(...readQuality(get('quality'), { table, column: path, logicalType: column.logicalType, findings }));
  if (get('fields').value) column.properties = readFields(get('fields'), holderOf('fields').root, path, scope);
  if (get('items').value) {
    column.items = readField({ node: get('items'), root: holderOf('items').root }, [...path, itemsStep], scope);
  }
  for (const side of ['key', 'value'] as const) {
    const node = get(`${side}s`);
    if (node.value) table.rules.push({ ...info(node), ...mapEntryRule(side, node.value) });
  }
  return column;
}

function readType(column: Column, node: YamlNode<string | null | undefined>, findings: Findings): void {
  if (!node.value) return;
  const type = node.value.toLowerCase().replace(/\s*\(.*/, '');
  constrain(column, 'logicalType', logicalTypes.get(type), node);
  constrain(column, 'physicalType', node.value, node);
  if (logicalTypes.has(type)) return;
  const hint = databaseTypes.test(type) ? undefined : didYouMean(type, logicalTypes.keys());
  if (hint) findings.error('unknown-value', `type cannot be "${node.value}"`, node.place, hint);
  else findings.warn('unknown-value', `"${node.value}" is not a DCS type, so only a database can check it`, node.place);
}
