// Reads relationships as foreign keys.

import type { Place } from '../../support/errors.ts';
import { columnPath, findById, findDeclared, resolveColumn, splitReference } from '../columns.ts';
import { stated } from '../fields.ts';
import type { Findings } from '../findings.ts';
import { formatPath, itemsStep, type Table } from '../model.ts';
import type { PlainRuleBody, Rule } from '../rules.ts';
import type { ColumnPath } from '../scalars.ts';

/** A foreign key as written. It is resolved once every table has been read. */
export interface Relationship {
  /** The property that holds it. */
  column?: ColumnPath | undefined;
  from?: string | string[] | undefined;
  to: string | string[];
  /** A table on another server is not one of the contract's own. */
  server?: string | null | undefined;
  place: Place;
}

interface End {
  contract?: string;
  table: string;
  column: ColumnPath;
}

/** `orders.id`, `schema/<id>/properties/<id>`, or either after `other.yaml#`. */
function readEnd(reference: string, tables: Table[]): End | undefined {
  const hash = reference.lastIndexOf('#');
  const contract = hash > 0 ? reference.slice(0, hash) : undefined;
  const local = reference.slice(hash + 1);
  const byId = /^\/?schema\//.test(local);
  const declared = contract === undefined && !byId ? splitReference(tables, local) : undefined;
  if (declared) return { table: declared.table.name, column: columnPath(declared.table, declared.column) };

  const [table, ...column] = byId
    ? local
        .replace(/^\//, '')
        .split('/')
        .filter((_, index) => index % 2 === 1)
    : local.replace(/^\//, '').split('.');
  if (!table || column.length === 0) return undefined;
  return contract === undefined ? namesFromIds(tables, table, column) : { contract, table, column };
}

function namesFromIds(tables: Table[], tableId: string, ids: string[]): End {
  const table = findById(tables, tableId);
  let fields = table?.columns ?? [];
  const column = ids.flatMap((id, index) => {
    const found = findById(fields, id);
    fields = found?.properties ?? found?.items?.properties ?? [];
    return found?.items && index < ids.length - 1 ? [found.name, itemsStep] : [found?.name ?? id];
  });
  return { table: table?.name ?? tableId, column };
}

export function readForeignKey(
  link: Relationship,
  table: Pick<Table, 'name' | 'columns'>,
  tables: Table[],
  findings: Findings,
): PlainRuleBody {
  const fault = (reason: string, hint?: string): PlainRuleBody => {
    findings.flaw('invalid-reference', reason, link.place, hint);
    return { kind: 'broken', type: 'foreign_key', reason };
  };
  if (link.column && link.from) return fault('A relationship on a property takes no "from"', 'Move it to the object.');
  const sources = link.column
    ? [{ table: table.name, column: link.column }]
    : [link.from ?? []].flat().map((reference): End | undefined => {
        const own = resolveColumn(table, reference);
        return own ? { table: table.name, column: own } : readEnd(reference, tables);
      });
  const written = [link.to].flat();
  const targets = written.map((reference) => readEnd(reference, tables));
  const [first] = targets;
  if (!first || targets.includes(undefined) || sources.includes(undefined)) {
    return fault('The relationship has a reference that names no column', 'Write it as object.property.');
  }
  if (sources.length !== targets.length) return fault('"from" and "to" have different numbers of columns');
  if (sources.some((end) => end?.table !== table.name)) return fault(`"from" must name columns of ${table.name}`);
  if (targets.some((end) => end?.table !== first.table || end.contract !== first.contract)) {
    return fault('"to" must name columns of one object');
  }
  const columnsOf = (ends: (End | undefined)[]): ColumnPath[] => ends.map((end) => end?.column ?? []);
  if (first.contract === undefined && !link.server)
    warnIfUndeclared(first.table, columnsOf(targets), tables, link.place, findings);
  const target = {
    ...stated({ contract: first.contract, server: link.server }),
    table: first.table,
    columns: columnsOf(targets),
  };
  return { kind: 'foreignKey', columns: columnsOf(sources), target };
}

function warnIfUndeclared(
  name: string,
  columns: ColumnPath[],
  tables: Table[],
  place: Place,
  findings: Findings,
): void {
  const table = findDeclared(tables, name);
  const missing = columns.map(formatPath).find((column) => !table || !resolveColumn(table, column));
  if (missing === undefined) return;
  const hint = findings.suggest(table ? missing : name, () => (table?.columns ?? tables).map((named) => named.name));
  findings.warn(
    'undeclared-column',
    `The relationship refers to ${name}.${missing}, which is not declared`,
    place,
    hint,
  );
}

export function readRelationship(link: Relationship, table: Table, tables: Table[], findings: Findings): Rule {
  const body = readForeignKey(link, table, tables, findings);
  const column = link.column ?? (body.kind === 'foreignKey' && body.columns.length === 1 ? body.columns[0] : undefined);
  return { ...body, ...stated({ column }), category: 'quality', severity: 'error', tags: [], place: link.place };
}
