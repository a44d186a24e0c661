import type { Run } from '../../src/checks/run.ts';
import { Settings } from '../../src/config/settings.ts';
import { contractFromDocument } from '../../src/contract/read-contract.ts';
import type { RunOptions } from '../../src/run/options.ts';
import { runContract } from '../../src/run/run-contract.ts';

export type Kind =
  | 'integer'
  | 'bigint'
  | 'text'
  | 'looseText'
  | 'decimal'
  | 'single'
  | 'double'
  | 'boolean'
  | 'date'
  | 'timestamp'
  | 'instant';

/** What a test needs that some engine or emulator lacks. */
export type Feature =
  | 'declared keys'
  | 'NaN'
  | 'quotes in names'
  | 'nested values'
  | 'cancelling'
  | 'explaining'
  | 'empty text'
  | 'times as text'
  | 'time zones'
  | 'wide tables';

/** An empty schema of its own on one engine, and how to fill it. */
export interface TestEngine {
  /** The contract's server. */
  server: Record<string, unknown>;
  env: Record<string, string | undefined>;
  /** Runs a statement in the schema, with the right to write. */
  run(sql: string): Promise<unknown>;
  close(): Promise<unknown>;
  /** Set where another program holds the data, and so starts the run. */
  caller?: {
    test(document: object, options: RunOptions): Promise<Run>;
    /** Gives the contract's text. */
    infer(tables: string[]): Promise<{ text: string }>;
  };
}

export interface EngineSpelling {
  name: string;
  /** `looseText` ignores letter case and trailing spaces, where the engine has such a type. */
  types: Record<Kind, string>;
  quote?: string;
  backslashEscapes?: boolean;
  literal?(kind: Kind, text: string): string | undefined;
  /** Follows CREATE TABLE's column list. */
  storage?: string;
  /** Creates the table `parcels` of parcels.ts. */
  parcels?: string[];
  /** The type that holds JSON exactly, and the function that makes one of text. */
  json?: { type: string; parse: string };
  /** The same, where rules do not reach inside it. */
  opaqueJson?: { type: string; parse: string };
  foldsToUpperCase?: boolean;
  /** A query that runs for hours, where a join of the table with itself will not do. */
  endless?: string;
  /** Declares keys and comments on a new table `keyed`, where `keyedTables` will not do. */
  keyed?: string[];
  /** What is said of the table `makres`, where there is no catalog to suggest another from. */
  missingTable?: RegExp;
  /** Each with the reason. */
  lacks: Partial<Record<Feature, string>>;
  open(): Promise<TestEngine>;
}

export const standardTypes: Record<Kind, string> = {
  integer: 'INTEGER',
  bigint: 'BIGINT',
  text: 'VARCHAR(4000)',
  looseText: 'VARCHAR(4000)',
  decimal: 'DECIMAL(12, 2)',
  single: 'REAL',
  double: 'DOUBLE PRECISION',
  boolean: 'BOOLEAN',
  date: 'DATE',
  timestamp: 'TIMESTAMP',
  instant: 'TIMESTAMP WITH TIME ZONE',
};

export const quoted = ({ quote = '"' }: EngineSpelling, name: string) =>
  quote + name.replaceAll(quote, quote + quote) + quote;

export function literal(spelling: EngineSpelling, kind: Kind, value: unknown) {
  if (value === null || value === undefined) return 'NULL';
  if (Number.isNaN(value) && spelling.lacks.NaN) return 'NULL';
  const text = String(value);
  const own = spelling.literal?.(kind, text);
  if (own !== undefined) return own;
  if (['integer', 'bigint', 'boolean', 'decimal'].includes(kind)) return text;
  if (kind !== 'text' && kind !== 'looseText') return `CAST('${text}' AS ${spelling.types[kind]})`;
  if (!spelling.backslashEscapes) return `'${text.replaceAll("'", "''")}'`;
  return `'${text.replace(/['\\]/g, '\\$&').replaceAll('\n', '\\n')}'`;
}

export async function createTable(
  spelling: EngineSpelling,
  engine: TestEngine,
  name: string,
  columns: Record<string, Kind>,
  rows: Record<string, unknown>[],
) {
  const entries = Object.entries(columns);
  const definitions = entries.map(([column, kind]) => `${quoted(spelling, column)} ${spelling.types[kind]}`);
  await engine.run(`CREATE TABLE ${quoted(spelling, name)} (${definitions.join(', ')}) ${spelling.storage ?? ''}`);
  const tuples = rows.map(
    (row) => `(${entries.map(([column, kind]) => literal(spelling, kind, row[column])).join(', ')})`,
  );
  if (rows.length > 0) await engine.run(`INSERT INTO ${quoted(spelling, name)} VALUES ${tuples.join(', ')}`);
}

export function contractDocument(server: Record<string, unknown>, schema: unknown[]) {
  return {
    apiVersion: 'v3.1.0',
    kind: 'DataContract',
    id: 'engines',
    version: '1.0.0',
    status: 'active',
    servers: [{ server: 'main', ...server }],
    schema,
  };
}

export const contractOn = ({ server }: Pick<TestEngine, 'server'>, schema: unknown[], fetched = false) =>
  contractFromDocument(contractDocument(server, schema), { location: 'engines.yaml', fetched });

export function runOn(
  place: Pick<TestEngine, 'server' | 'env' | 'caller'>,
  schema: unknown[],
  options: RunOptions & { fetched?: boolean } = {},
) {
  if (place.caller) return place.caller.test(contractDocument(place.server, schema), options);
  return runContract(contractOn(place, schema, options.fetched), { settings: new Settings(place.env), ...options });
}

/** Standard SQL for `EngineSpelling.keyed`. */
export const keyedTables = [
  'CREATE TABLE owners (id INTEGER PRIMARY KEY)',
  'CREATE TABLE keyed (a INTEGER, b INTEGER, code VARCHAR(9) NOT NULL UNIQUE, owner INTEGER, PRIMARY KEY (b, a), FOREIGN KEY (owner) REFERENCES owners (id))',
];

export const ownRule = (id: string, implementation: unknown) => ({
  id,
  type: 'custom',
  engine: 'troth',
  implementation,
});
export const sqlRule = (id: string, query: string, mustBe: unknown = 0) => ({ id, type: 'sql', query, mustBe });
