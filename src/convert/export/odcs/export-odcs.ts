// Exports a contract as ODCS.

import type { Column, Contract, Server } from '../../../contract/model.ts';
import { serverTypes } from '../../../contract/odcs/server-schema.ts';
import type { Rule } from '../../../contract/rules.ts';
import { compact, type Mapping } from '../../plain-data.ts';
import { Coverage } from '../coverage.ts';
import { inUnits, serviceLevelEntry } from './rules.ts';
import { customProperties, SchemaWriter } from './table.ts';

/** A contract document, and the mapping that was written for each column. */
export interface WrittenDocument {
  document: Mapping;
  columns: Map<Column, Mapping>;
  /** In ODCS, the entries under `quality`. */
  rules?: Map<Rule, Mapping> | undefined;
}

/** Beyond the keys that a server type must have. Any other option is a custom property. */
const optionalServerKeys: Record<string, string[]> = {
  athena: ['stagingDir', 'catalog', 'regionName'],
  azure: ['delimiter'],
  databricks: ['host'],
  duckdb: ['schema'],
  kafka: ['format'],
  redshift: ['host', 'region', 'account'],
  s3: ['endpointUrl', 'format', 'delimiter'],
  snowflake: ['host', 'port', 'warehouse'],
  sqlserver: ['port'],
  custom: ['host', 'port', 'database', 'schema', 'catalog', 'path', 'location', 'format'],
};
const outsideTheStandard = ['gcs', 'spark', 'sqlite'];

/** The model as an ODCS 3.1 document, which `contractFromDocument` reads back as the same promises. */
export function odcsDocument(contract: Contract): Mapping {
  return writeOdcs(contract, new Coverage()).document;
}

export function writeOdcs(contract: Contract, coverage: Coverage): WrittenDocument {
  coverage.keepEverything();
  const writer = new SchemaWriter(contract, coverage);
  const schema = writer.objects();
  const { id, version, title, domain, dataProduct, tags, owner, expectedRunSeconds } = contract;
  const hasMaps = [...writer.written.keys()].some((column) => column.logicalType === 'map');
  const usesVariables = contract.hasVariables && JSON.stringify(schema).includes('${');
  const document = compact({
    apiVersion: hasMaps || usesVariables ? 'v3.2.0' : 'v3.1.0',
    kind: 'DataContract',
    id,
    name: title,
    version,
    status: contract.status ?? 'active',
    domain,
    dataProduct,
    description: compact({ purpose: contract.description }),
    tags,
    team: compact({ name: owner?.team, members: owner?.email ? [{ username: owner.email, role: 'owner' }] : [] }),
    servers: contract.servers.map(serverEntry),
    schema,
    slaProperties: [
      ...writer.serviceLevels,
      ...contract.rules.flatMap((rule) => serviceLevelEntry(rule, undefined) ?? []),
    ],
    customProperties: customProperties({
      onBreach: contract.onBreach,
      expectedRunInterval: expectedRunSeconds && inUnits(expectedRunSeconds).join(''),
      consumers: contract.consumers.map((consumer) => compact({ ...consumer })),
      notifications: Object.fromEntries(
        Object.entries(compact({ ...contract.notifications })).map(([kind, settings]) => [
          kind,
          compact(settings as Mapping),
        ]),
      ),
    }),
  });
  return { document, columns: writer.written, rules: writer.writtenRules };
}

function serverEntry({ name, type, options }: Server): Mapping {
  const standardType = Object.hasOwn(serverTypes, type) && !outsideTheStandard.includes(type) ? type : 'custom';
  const keys = [
    'id',
    'description',
    'environment',
    ...(serverTypes[standardType] ?? []),
    ...(optionalServerKeys[standardType] ?? []),
  ];
  const entries = Object.entries(options);
  return compact({
    server: name,
    type: standardType,
    ...Object.fromEntries(entries.filter(([key]) => keys.includes(key))),
    customProperties: customProperties({
      customType: standardType === type ? undefined : type,
      ...Object.fromEntries(entries.filter(([key]) => !keys.includes(key))),
    }),
  });
}
