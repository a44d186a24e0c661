// The options and the result of inferring a contract.

import type { Settings } from '../config/settings.ts';
import type { Contract } from '../contract/model.ts';
import type { ContractFormat } from '../convert/export/contract-document.ts';
import type { Note } from '../convert/note.ts';
import type { DataInput } from '../formats/data-input.ts';

export const strictnesses = ['loose', 'normal', 'strict'] as const;
export type Strictness = (typeof strictnesses)[number];

/** A path, URL or connection string, rows in memory, or another contract's server. */
export type InferSource = DataInput | ServerOfContract;

/** How to read the source, and what kind of contract to write. */
export interface InferOptions {
  /** The contract's name. Defaults to the file's or the table's. */
  name?: string | undefined;
  /** The format of the contract. Defaults to ODCS. */
  as?: ContractFormat | undefined;
  /** The format of the files. Defaults to what their names say. */
  format?: string | undefined;
  /** The tables of a database, or the topics of a broker. */
  tables?: string[] | undefined;
  /** Patterns for the names of tables, such as `stg_*`, where `tables` does not list them. */
  include?: string[] | undefined;
  exclude?: string[] | undefined;
  /** `loose` doubles each tolerance. `strict` halves them, and guarantees what no row has broken. */
  strictness?: Strictness | undefined;
  /** The time from which freshness is judged. */
  now?: Date | undefined;
  /** A server's keys, such as `delimiter`, `sheet`, `schema` or `endpointUrl`. They are written to the contract. */
  serverOptions?: Record<string, unknown> | undefined;
  /** A JDK pattern for dates whose order the data does not show. */
  dateFormat?: string | undefined;
  owner?: { team?: string | undefined; email?: string | undefined } | undefined;
  /** Bytes. */
  memoryLimit?: number | undefined;
  settings?: Settings | undefined;
  signal?: AbortSignal | undefined;
}

/** The data behind a server of an existing contract, which by default is its first. */
export interface ServerOfContract {
  contract: Contract;
  server?: string | undefined;
  /** Files to read in place of the server's. */
  data?: string | undefined;
}

/** An inferred contract, with its text and notes. */
export interface Inferred {
  contract: Contract;
  /** The contract as commented YAML. */
  text: string;
  /** What needs a person's attention. */
  notes: Note[];
  /** By table. */
  rowCounts: Record<string, number>;
}
