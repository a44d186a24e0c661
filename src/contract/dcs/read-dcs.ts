// Reads the Data Contract Specification (DCS) into the contract model.

import type { YamlNode } from '../../support/yaml/node.ts';
import { findNamed } from '../columns.ts';
import { stated } from '../fields.ts';
import type { ContractBody, Findings } from '../findings.ts';
import { placeRules } from '../foreign/read-translation.ts';
import type { Server, Table } from '../model.ts';
import { inWrittenOrder } from '../odcs/read-odcs.ts';
import { readQuality } from '../odcs/read-quality.ts';
import { readRelationship } from '../odcs/read-relationships.ts';
import { serverType } from '../odcs/read-servers.ts';
import { placeServiceLevel } from '../odcs/read-service-levels.ts';
import type { Rule, RuleInfo } from '../rules.ts';
import { configured, type ModelScope, readFields } from './read-field.ts';
import type { ReadLinkedFile } from './references.ts';
import type { DcsDocument, DcsModel } from './schema.ts';

type Root = YamlNode<DcsDocument>;

export function readDcs(root: Root, findings: Findings, readLinkedFile?: ReadLinkedFile): ContractBody {
  const { id, info, tags, quality } = root.value;
  const servers = Object.entries(root.value.servers ?? {}).map(
    ([name, { type, roles: _roles, ...options }]): Server => ({
      name,
      type: serverType(type),
      options: stated(options),
      place: root.at(['servers', name]).place,
    }),
  );
  const shared = { engines: servers.map(({ type }) => type), readLinkedFile, findings, fieldsRead: { count: 0 } };
  const models = Object.keys(root.value.models ?? {}).map((name) => readModel(name, root, shared));
  const tables = models.map(({ table }) => table);
  for (const { table, links } of models) {
    for (const link of links) table.rules.push(readRelationship(link, table, tables, findings));
  }
  const rules = readServiceLevels(root, tables, findings);
  if (quality) {
    const about: RuleInfo = { category: 'quality', severity: 'error', tags: [], place: root.get('quality').place };
    rules.push(...placeRules(quality.type ?? 'another tool', quality.specification, tables, about));
  }
  const owner = stated({ team: info.owner, email: info.contact?.email });
  return {
    id,
    version: info.version,
    ...stated({ title: info.title, status: info.status, description: info.description }),
    ...((owner.team || owner.email) && { owner }),
    tags: tags ?? [],
    consumers: [],
    notifications: {},
    servers,
    tables,
    rules,
  };
}

function readModel(name: string, root: Root, shared: Omit<ModelScope, 'table' | 'links'>): ModelScope {
  const node = root.at(['models', name]) as YamlNode<DcsModel>;
  const { description, tags, config, primaryKey, additionalFields } = node.value;
  const table: Table = {
    name,
    ...stated({ physicalName: configured(config, shared.engines, 'Table'), description }),
    tags: tags ?? [],
    columns: [],
    primaryKey: [],
    forbidsExtraColumns: additionalFields === false,
    matching: 'standard',
    rules: [],
    place: node.place,
  };
  const scope: ModelScope = { ...shared, table, links: [] };
  table.columns = readFields(node.get('fields'), root, [], scope);
  if (primaryKey?.length) {
    table.primaryKey = node
      .get('primaryKey')
      .items()
      .map(({ value: key, place }) => {
        const declared = findNamed(table.columns, key);
        const column = declared ?? { name: key, tags: [], place };
        if (!declared) {
          shared.findings.warn('undeclared-column', `The primary key names ${key}, which is not declared`, place);
          table.columns.push(column);
        }
        column.places = { ...column.places, primaryKey: place };
        return column.name;
      });
  }
  table.rules = inWrittenOrder([
    ...table.rules,
    ...readQuality(node.get('quality'), { table, findings: shared.findings }),
  ]);
  return scope;
}

function readServiceLevels(root: Root, tables: Table[], findings: Findings): Rule[] {
  return Object.entries(root.value.servicelevels ?? {}).flatMap(([property, entry]) => {
    if (typeof entry !== 'object' || entry === null) return [];
    const { description, threshold, period, percentage, timestampField, ...rest } = entry as Record<string, unknown>;
    const amount = rest.unlimited ? undefined : (threshold ?? period ?? percentage);
    // In ODCS's terms, so that an export promises the same.
    const others = Object.keys(rest).length > 0 ? JSON.stringify(rest, Object.keys(rest).sort()) : undefined;
    const terms =
      amount === undefined
        ? { value: others ?? 'unspecified' }
        : { value: amount, valueExt: others, element: timestampField };
    const level = {
      ...(typeof description === 'string' && { description }),
      // DCS latency is the time from source to destination, not the age of the newest row.
      property: property === 'latency' ? 'processingLatency' : property,
      terms: stated(terms),
      place: root.at(['servicelevels', property]).place,
    };
    return placeServiceLevel(level, tables, findings);
  });
}
