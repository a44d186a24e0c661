// Reads the Open Data Contract Standard (ODCS) into the contract model.

import type { Place } from '../../support/errors.ts';
import type { YamlNode } from '../../support/yaml/node.ts';
import { stated } from '../fields.ts';
import type { ContractBody, Findings } from '../findings.ts';
import { mapEntryRule } from '../map-entries.ts';
import { formatPath, itemsStep, type Party, type Table } from '../model.ts';
import type { Rule } from '../rules.ts';
import type { ColumnPath } from '../scalars.ts';
import { readContractExtensions, readExtension } from './read-extensions.ts';
import { noRows } from './read-metric.ts';
import { type ReadProperty, readProperty } from './read-property.ts';
import { readQuality } from './read-quality.ts';
import { type Relationship, readRelationship } from './read-relationships.ts';
import { readServer } from './read-servers.ts';
import { placeServiceLevel } from './read-service-levels.ts';
import { readThresholds } from './read-thresholds.ts';
import type { OdcsDocument, OdcsObject } from './schema.ts';

export function readOdcs(root: YamlNode<OdcsDocument>, findings: Findings): ContractBody {
  const { apiVersion, id, version, name, status, description, domain, dataProduct, tags } = root.value;
  if (!status && apiVersion !== 'v3.2.0') {
    findings.error('missing-key', 'status is missing', root.place, 'Add "status", such as draft or active.');
  }
  const objects = root
    .get('schema')
    .items()
    .map((node) => readObject(node, findings));
  const tables = objects.map(({ table }) => table);
  for (const object of objects) readRules(object, tables, apiVersion, findings);
  const rules = root
    .get('slaProperties')
    .items()
    .flatMap(({ value: entry, place }) => {
      const { value, valueExt, unit, property } = entry;
      const terms = stated({ value, valueExt, unit, element: entry.element ?? root.value.slaDefaultElement });
      const level = { ...stated({ id: entry.id, description: entry.description }), property, terms, place };
      return placeServiceLevel(level, tables, findings);
    });
  return {
    id: id ?? name ?? '',
    version: version ?? '',
    ...stated({
      title: name,
      status,
      description: description?.purpose,
      domain,
      dataProduct,
      owner: ownerOf(root.value),
    }),
    ...(apiVersion >= 'v3.2' && { hasVariables: true }),
    tags: tags ?? [],
    ...readContractExtensions(root.get('customProperties'), findings),
    servers: root
      .get('servers')
      .items()
      .map((node) => readServer(node, findings)),
    tables,
    rules,
  };
}

function ownerOf({ team, support }: OdcsDocument): Party | undefined {
  const members = (Array.isArray(team) ? team : team?.members) ?? [];
  const owner = members.find(({ role, dateOut }) => /owner/i.test(role ?? '') && !dateOut);
  const mailbox = support?.find(({ url }) => url?.startsWith('mailto:'))?.url?.replace(/^mailto:|\?.*/g, '');
  const party = stated({
    team: Array.isArray(team) ? undefined : team?.name,
    email: owner?.username.includes('@') ? owner.username : mailbox,
  });
  return party.team || party.email ? party : undefined;
}

export function inWrittenOrder(rules: Rule[]): Rule[] {
  return rules.sort((a, b) => (a.place?.line ?? 0) - (b.place?.line ?? 0));
}

interface ReadObject {
  node: YamlNode<OdcsObject>;
  table: Table;
  seen: ReadProperty[];
}

function readObject(node: YamlNode<OdcsObject>, findings: Findings): ReadObject {
  const { name, id, physicalName, description, tags } = node.value;
  const seen: ReadProperty[] = [];
  const custom = node.get('customProperties');
  const noExtraColumns = readExtension(custom, 'noExtraColumns', findings)?.value;
  const table: Table = {
    name,
    ...stated({ id, physicalName, description }),
    tags: tags ?? [],
    columns: node
      .get('properties')
      .items()
      .map((field) => readProperty(field, [field.value.name ?? ''], seen, findings)),
    primaryKey: [],
    forbidsExtraColumns: noExtraColumns === true,
    ...(noExtraColumns === 'warn' && { warnsOfExtraColumns: true }),
    matching: readExtension(custom, 'matching', findings)?.value ?? 'standard',
    rules: [],
    place: node.place,
  };
  readPrimaryKey(table, seen);
  return { node, table, seen };
}

/** Rules are read once every table's columns are known, since they may refer to any of them. */
function readRules({ node, table, seen }: ReadObject, tables: Table[], apiVersion: string, findings: Findings): void {
  const links: Relationship[] = [];
  for (const { node: holder, column, path } of [...seen, { node, column: undefined, path: undefined }]) {
    const owner: YamlNode<Pick<ReadProperty['node']['value'], 'quality' | 'relationships'>> = holder;
    if (owner.value.quality) {
      const quality = owner.get('quality');
      const scope = { table, tables, column: path, logicalType: column?.logicalType, findings };
      for (const rule of readQuality(quality, scope)) table.rules.push(rule);
      for (const rule of apiVersion < 'v3.1' ? [] : quality.items()) {
        if (readThresholds(rule).length < 2) continue;
        findings.flaw('several-operators', 'A rule takes one operator', rule.place, 'Use mustBeBetween, or two rules.');
      }
    }
    for (const { value, place } of owner.value.relationships ? owner.get('relationships').items() : []) {
      links.push({ column: path, from: value.from, to: value.to, place });
    }
  }
  for (const { node: property, path: column } of seen) {
    const { map, logicalTypeOptions: options } = property.value;
    if (options?.normalized || options?.elementType === 'binary') {
      const reason = `Troth does not check ${options.normalized ? 'that a vector is normalized' : 'a binary vector'}`;
      table.rules.push(uncheckedRule('field_vector', reason, column, property.place));
    }
    if (!map) continue;
    for (const side of ['key', 'value'] as const) {
      const { place } = property.at(['map', side]);
      table.rules.push({
        category: 'quality',
        severity: 'error',
        tags: [],
        column,
        place,
        ...mapEntryRule(side, map[side]),
      });
    }
  }
  inWrittenOrder(table.rules);
  for (const link of links) table.rules.push(readRelationship(link, table, tables, findings));
}

function uncheckedRule(type: string, reason: string, column: ColumnPath, place: Place): Rule {
  return {
    kind: 'unchecked',
    warns: true,
    type,
    reason,
    category: 'quality',
    severity: 'error',
    tags: [],
    column,
    place,
  };
}

/** A key with a part inside an object is held as a rule, since `Table.primaryKey` names only columns. */
function readPrimaryKey(table: Table, properties: ReadProperty[]): void {
  const position = ({ node }: ReadProperty): number => {
    const written = node.value.primaryKeyPosition ?? -1;
    return written < 0 ? Number.MAX_SAFE_INTEGER : written;
  };
  const marked = properties.filter(({ column }) => column.places?.primaryKey).sort((a, b) => position(a) - position(b));
  const parts = marked.filter(({ path }) => !path.includes(itemsStep));
  const isNested = parts.some(({ path }) => path.length > 1);
  for (const { column, path, node } of marked) {
    if (isNested || path.length > 1) column.required = true;
    if (!path.includes(itemsStep)) continue;
    const reason = 'A primary key inside an array is checked only for nulls';
    table.rules.push(uncheckedRule('field_primary_key_unique', reason, path, node.place));
  }
  if (!isNested) {
    table.primaryKey = parts.map(({ column }) => column.name);
    return;
  }
  const columns = parts.map(({ path }) => formatPath(path));
  const body = {
    kind: 'duplicateValues',
    columns,
    counting: 'repeatedValues',
    threshold: noRows,
    unit: 'rows',
  } as const;
  table.rules.push({
    ...body,
    category: 'quality',
    severity: 'error',
    tags: [],
    ...stated({ place: parts[0]?.node.place }),
  });
}
