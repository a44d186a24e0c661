// Who may read a product, and which columns are masked.

import type { Served } from '../products/catalog/catalog.ts';
import { engineType, typeOf } from '../products/manifest/column-type.ts';
import { type Classification, outranks } from '../products/manifest/fields.ts';
import { columnsOf, type Product } from '../products/manifest/product.ts';
import { calendarOf } from '../products/partitions.ts';
import type { TableVersion } from '../products/table-versions.ts';
import { recordAudit } from '../registry/access/audit.ts';
import type { Db } from '../store/open-store.ts';
import type { Role } from '../store/tables.ts';
import { TrothError } from '../support/errors.ts';
import { quoteName } from '../support/sql-text.ts';

export interface Reader {
  subject: string;
  teams: string[];
  /** The products whose restricted columns it may see. */
  products: string[];
}

export interface Visitor {
  subject: string;
  role: Role;
}

export type Clearance = Visitor & Reader;

export const maskedName = '(masked)';

const readerOf = (row: Record<keyof Reader, string>): Reader => ({
  subject: row.subject,
  teams: JSON.parse(row.teams),
  products: JSON.parse(row.products),
});

export async function listReaders(db: Db): Promise<Reader[]> {
  return (await db.selectFrom('readers').selectAll().orderBy('subject').execute()).map(readerOf);
}

export function setReader(db: Db, reader: Reader, actor: string): Promise<void> {
  const { subject } = reader;
  const lists = { teams: JSON.stringify(reader.teams), products: JSON.stringify(reader.products) };
  return db.transaction().execute(async (within) => {
    if (reader.teams.length + reader.products.length === 0) {
      await within.deleteFrom('readers').where('subject', '=', subject).execute();
    } else {
      await within
        .insertInto('readers')
        .values({ subject, ...lists })
        .onConflict((conflict) => conflict.columns(['tenant_id', 'subject']).doUpdateSet(lists))
        .execute();
    }
    await recordAudit(within, { actor, action: 'reader.set', subject: JSON.stringify(reader) });
  });
}

export async function clearanceOf(db: Db, { subject, role }: Visitor): Promise<Clearance> {
  const row = await db.selectFrom('readers').selectAll().where('subject', '=', subject).executeTakeFirst();
  return { role, ...(row ? readerOf(row) : { subject, teams: [], products: [] }) };
}

function highestLevel({ newest }: Served, { role, teams, products }: Clearance): Classification {
  if (products.includes(newest.name)) return 'restricted';
  const { metadata, access } = newest.manifests.product;
  const isInTeam = [metadata.owner, ...access.teams].some((team) => teams.includes(team));
  return isInTeam || role === 'admin' ? 'confidential' : 'internal';
}

export function maskedColumns(served: Served, clearance: Clearance): string[] {
  const highest = highestLevel(served, clearance);
  return [...served.levels].flatMap(([column, level]) => (outranks(level, highest) ? [column] : []));
}

/** The columns to mask. Whoever may see none is refused. */
export function admit(served: Served, clearance: Clearance): string[] {
  const masked = maskedColumns(served, clearance);
  if (masked.length < served.levels.size) return masked;
  throw new TrothError('forbidden', `"${clearance.subject}" is cleared for no column of ${served.product.name}`, {
    hint: 'An admin grants access with PUT /api/v1/readers/{subject}.',
  });
}

export async function auditRead(db: Db, served: Served, masked: string[], actor: string): Promise<void> {
  if (![...served.levels].some(([column, level]) => level === 'restricted' && !masked.includes(column))) return;
  await recordAudit(db, { actor, action: 'product.read', subject: `${served.product.name}@${served.product.major}` });
}

/** Choosing rows by a masked column would give its values away. */
export function assertUnmasked(product: Product, masked: string[], used: Iterable<string>): void {
  for (const column of used) {
    if (masked.includes(column)) throw new TrothError('forbidden', `"${column}" of ${product.name} is masked for you`);
  }
}

/** The values are gone before the caller's SQL sees a row. */
export function maskQuery(product: Product, masked: string[], query: string): string {
  if (masked.length === 0) return query;
  const columns = columnsOf(product).map((column) => {
    const name = quoteName(column.name);
    return masked.includes(column.name) ? `CAST(NULL AS ${engineType(typeOf(column))}) AS ${name}` : name;
  });
  return `SELECT ${columns.join(', ')} FROM (${query})`;
}

/** The names of partitions are values of a column. */
export function masksPartitions(product: Product, masked: string[]): boolean {
  return masked.includes(calendarOf(product).field?.name ?? '');
}

/** A version's record without the values that it holds of masked columns: its partitions and its inputs' cursors. */
export function maskVersion(product: Product, masked: string[], entry: TableVersion): TableVersion {
  if (masked.length === 0) return entry;
  const { partitions, inputs } = entry;
  return {
    ...entry,
    ...(partitions && masksPartitions(product, masked) && { partitions: partitions.map(() => maskedName) }),
    ...(inputs && { inputs: inputs.map(({ cursor: _, ...read }) => read) }),
  };
}
