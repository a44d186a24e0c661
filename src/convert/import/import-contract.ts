// The list of import formats, and the entry point to them.

import { basename } from 'node:path';
import type { Contract, Table } from '../../contract/model.ts';
import { readContractDocument } from '../../contract/read-contract.ts';
import { withoutModifiers } from '../../contract/rules.ts';
import { TrothError } from '../../support/errors.ts';
import { chooseFormat, chooseTables } from '../choose.ts';
import { draftContract } from '../draft.ts';
import { contractDocument } from '../export/contract-document.ts';
import { ddlDialect } from '../export/sql/dialects.ts';
import type { Note } from '../note.ts';
import { importAvro } from './avro.ts';
import { importExpectations, importSodaCl } from './checks.ts';
import { importDbt } from './dbt.ts';
import { importJsonSchema } from './json-schema.ts';
import type { ImportSource } from './source.ts';
import { importSql } from './sql.ts';

const importers = {
  sql: importSql,
  jsonschema: importJsonSchema,
  avro: importAvro,
  dbt: importDbt,
  sodacl: importSodaCl,
  'great-expectations': importExpectations,
};
export const importFormats: string[] = Object.keys(importers);

const wanted: Record<string, string> = {
  sql: 'CREATE TABLE statement that lists columns',
  jsonschema: 'object schema with properties',
  avro: 'record',
  sodacl: 'check that has an equivalent',
  'great-expectations': 'expectation that has an equivalent',
  dbt: 'model or source that documents its columns',
};

/** Where the imported text came from, and what to call the contract. */
export interface ImportOptions {
  /** For messages, and for the contract's id when it holds several tables. */
  file: string;
  id?: string | undefined;
  owner?: string | undefined;
  /** Decides whether backslashes escape in SQL strings. */
  dialect?: string | undefined;
  /** Only these tables. */
  tables?: string[] | undefined;
}

/** The contract that was made from another format. */
export interface Imported {
  contract: Contract;
  /** What the source says and a contract cannot. */
  notes: Note[];
}

/**
 * Makes a contract from another format's text, as `troth import` does.
 *
 * @example
 * const { contract } = importContract('sql', 'CREATE TABLE orders (id int PRIMARY KEY)', { file: 'orders.sql' });
 */
export function importContract(format: string, text: string, options: ImportOptions): Imported {
  const { file, dialect, owner } = options;
  const name = chooseFormat(format, importFormats) as keyof typeof importers;
  if (dialect) ddlDialect(dialect);
  const notes: Note[] = [];
  const source: ImportSource = { text, file, dialect, notes };
  const found = importers[name](source);
  if (found.length === 0)
    throw new TrothError('import-empty', `There is nothing to import: no ${wanted[name]}`, {
      place: { file },
      hint: notes[0]?.message,
    });
  const tables = chooseTables(found, options.tables);
  const about = source.describe?.(tables);
  const dropped = found.filter((table) => !tables.includes(table));
  const isAbout = ({ path }: Note, { name: own }: Table): boolean => path === own || path.startsWith(`${own}.`);
  const kept = options.tables ? notes.filter((note) => tables.some((table) => isAbout(note, table))) : notes;
  for (const table of tables) {
    table.rules = table.rules.filter((rule) => {
      const plain = withoutModifiers(rule);
      if (plain.kind !== 'foreignKey' || !dropped.some((other) => other.name === plain.target.table)) return true;
      kept.push({ path: table.name, message: `the foreign key to ${plain.target.table}, which was not chosen` });
      return false;
    });
  }
  const id =
    options.id ?? (tables.length === 1 ? tables[0]?.name : undefined) ?? basename(file).replace(/[<>]|(?<=.)\..*/g, '');
  const unique = new Map(kept.map((note) => [JSON.stringify(note), note]));
  const contract = draftContract(id, { ...about, tables, ...(owner && { owner: { team: owner } }) });
  assertValid(contract, file);
  return { contract, notes: [...unique.values()] };
}

/** Importers copy values as they find them, so a faulty source would otherwise become a contract that cannot load. */
function assertValid(contract: Contract, file: string): void {
  const { document } = contractDocument(contract, 'odcs');
  const { contract: loaded, problems } = readContractDocument(document, { location: file });
  if (loaded) return;
  const cause = problems.find(({ severity }) => severity === 'error')?.message;
  throw new TrothError('import-invalid', `This does not make a valid contract: ${cause}`, { place: { file } });
}
