// A contract as a page for people, which the Markdown and HTML exports both write.

import { allColumns } from '../../contract/columns.ts';
import { documentationOf } from '../../contract/documentation.ts';
import { type Contract, formatPath, isSensitive, type Party, type Server, type Table } from '../../contract/model.ts';
import type { Rule } from '../../contract/rules.ts';
import { withoutSecrets } from '../secrets.ts';
import { constraintsOf, describeRule } from './describe.ts';

/** A contract as a page for people, in plain text that each format escapes in its own way. */
export type Block =
  | { kind: 'heading'; level: 1 | 2 | 3; text: string }
  | { kind: 'paragraph'; text: string }
  | { kind: 'grid'; header: string[]; rows: string[][] };

const heading = (level: 1 | 2 | 3, text: string): Block => ({ kind: 'heading', level, text });
const paragraph = (text: string | undefined): Block[] => (text ? [{ kind: 'paragraph', text }] : []);
const section = (title: string, text: string | undefined): Block[] =>
  text ? [heading(2, title), ...paragraph(text)] : [];
const exampleText = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));
const party = (who: Party | undefined): string => [who?.team, who?.email].filter(Boolean).join(', ');

/** Columns with nothing in them are dropped, and so is a grid without rows. */
function grid(title: Block | undefined, header: string[], rows: (string | undefined)[][]): Block[] {
  if (rows.length === 0) return [];
  const filled = header.map((_, index) => rows.some((row) => row[index]));
  const cells = (row: (string | undefined)[]): string[] =>
    row.filter((_, index) => filled[index]).map((cell) => cell ?? '');
  return [...(title ? [title] : []), { kind: 'grid', header: cells(header), rows: rows.map(cells) }];
}

function rulesGrid(title: Block, rules: Rule[]): Block[] {
  const rows = rules.map((rule) => [rule.column && formatPath(rule.column), describeRule(rule), rule.description]);
  return grid(title, ['Column', 'Rule', 'Description'], rows);
}

function tableBlocks(table: Table, examples: Map<string, unknown[]> | undefined): Block[] {
  const sensitive = new Set<string | undefined>(table.columns.filter(isSensitive).map(({ name }) => name));
  const rows = allColumns(table.columns).map(({ column, path }) => [
    formatPath(path) + (column.physicalName ? ` (stored as ${column.physicalName})` : ''),
    [column.logicalType, column.physicalType && `(${column.physicalType})`].filter(Boolean).join(' '),
    constraintsOf(column)
      .flatMap(([key, text]) => (key === 'logicalType' ? [] : [text]))
      .join('\n'),
    column.classification,
    column.description,
    (sensitive.has(path[0]) ? undefined : examples?.get(formatPath(path)))?.map(exampleText).join('\n'),
  ]);
  const facts = [
    table.physicalName && `Stored as ${table.physicalName}.`,
    table.primaryKey.length > 0 && `Primary key: ${table.primaryKey.join(', ')}.`,
    table.forbidsExtraColumns && 'No other columns are allowed.',
  ];
  return [
    heading(2, table.name),
    ...paragraph(table.description),
    ...paragraph(facts.filter(Boolean).join(' ')),
    ...grid(undefined, ['Column', 'Type', 'Constraints', 'Classification', 'Description', 'Examples'], rows),
    ...rulesGrid(heading(3, 'Rules'), table.rules),
  ];
}

function serverRow(server: Server): string[] {
  const settings = Object.entries(withoutSecrets({ servers: server.options }).servers as object).map(
    ([key, value]) => `${key}: ${typeof value === 'string' ? value : JSON.stringify(value)}`,
  );
  return [server.name, server.type, settings.join('\n')];
}

export function outline(contract: Contract): Block[] {
  const { id, version, status, domain, dataProduct, onBreach } = contract;
  const { usage, limitations, contacts, support, examples } = documentationOf(contract);
  const consumers = contract.consumers.map((consumer) => [
    [consumer.name, party(consumer)].filter(Boolean).join(', '),
    consumer.dependsOn.join('\n'),
  ]);
  return [
    heading(1, contract.title ?? id),
    ...paragraph(contract.description),
    ...grid(
      undefined,
      ['Contract', 'Version', 'Status', 'Owner', 'Domain', 'Data product', 'On breach', 'Tags'],
      [[id, version, status, party(contract.owner), domain, dataProduct, onBreach, contract.tags.join(', ')]],
    ),
    ...section('Usage', usage),
    ...section('Limitations', limitations),
    ...contract.tables.flatMap((table) => tableBlocks(table, examples.get(table.name))),
    ...rulesGrid(heading(2, 'Service levels'), contract.rules),
    ...grid(heading(2, 'Servers'), ['Name', 'Type', 'Settings'], contract.servers.map(serverRow)),
    ...grid(heading(2, 'Consumers'), ['Consumer', 'Depends on'], consumers),
    ...grid(
      heading(2, 'Contacts'),
      ['Name', 'Username', 'Role'],
      contacts.map(({ name, username, role }) => [name, username, role]),
    ),
    ...grid(
      heading(2, 'Support'),
      ['Channel', 'Address', 'Description'],
      support.map(({ channel, url, description }) => [channel, url, description]),
    ),
  ];
}
