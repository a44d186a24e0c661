// The contract model that every format is read into.

import type { Place } from '../support/errors.ts';
import type { Rule } from './rules.ts';
import type { ColumnPath, Scalar } from './scalars.ts';

/** The one model that every format is read into. Plain data, so it survives JSON. */
export interface Contract {
  /** The name in the registry: ODCS `id`, Akad `metadata.name`. */
  id: string;
  version: string;
  title?: string;
  status?: string;
  description?: string;
  domain?: string;
  dataProduct?: string;
  tags: string[];
  owner?: Party;
  consumers: Consumer[];
  /** What a breach does to a pipeline. Unset in a contract that does not say. */
  onBreach?: 'warn' | 'fail';
  notifications: Notifications;
  /** The server alerts when no run has arrived for this long. */
  expectedRunSeconds?: number;
  /** Whether `${VARIABLES}` also stand in rules and stored names, as from ODCS 3.2 on. */
  hasVariables?: boolean;
  servers: Server[];
  tables: Table[];
  /** Promises that belong to no table, such as availability. */
  rules: Rule[];
  origin: Origin;
}

export interface Origin {
  /** A path, a URL, or a label such as `<stdin>`. */
  location: string;
  /** A fetched contract gets no `${VAR}` expansion, and no credentials for a host that only it names. */
  fetched: boolean;
  /** For showing and storing the document. No check depends on it. */
  format: 'odcs' | 'dcs' | 'akad' | 'product';
  /** The parsed document as written, with `${VAR}` unexpanded. */
  document: Record<string, unknown>;
  /** What the reader tolerated. These go to the run's log. */
  warnings: string[];
}

export interface Party {
  team?: string;
  email?: string;
}

export interface Consumer extends Party {
  /** A dashboard or other thing that is built from the data, as a dbt exposure is. */
  name?: string;
  type?: string;
  url?: string;
  /** By table, the dbt models between it and this consumer. */
  through?: Record<string, string[]>;
  slackWebhook?: string;
  /** Paths as `diff` prints them. Empty means the whole contract. */
  dependsOn: string[];
}

export interface Notifications {
  webhook?: { url: string; headers: Record<string, string>; secret?: string };
  slack?: { webhookUrl: string };
  teams?: { webhookUrl: string };
  pagerduty?: { routingKey: string; url?: string };
  policy?: AlertPolicy;
  email?: { smtpHost: string; smtpPort: number; smtpUser?: string; smtpPasswordEnv?: string; recipients: string[] };
}

export interface AlertPolicy {
  /** A check alerts once it has failed in this many runs. */
  afterFailures?: number;
  onWarnings?: boolean;
  /** Every failing run alerts, and not only the first. */
  everyRun?: boolean;
}

export interface Server {
  name: string;
  /** An ODCS server type in lower case, with aliases resolved (`postgresql` is `postgres`). */
  type: string;
  /**
   * The other ODCS server keys and the server's custom properties, `${VAR}` unexpanded. Akad's `format: sql`
   * is the type `sql` with a `connectionString`. Files take `path` or `location`, `format`, `delimiter`,
   * `encoding`, `nullValues`, `dateFormat`, `timestampFormat`, `decimalSeparator`, `skipRows` and `sheet`.
   */
  options: Record<string, unknown>;
  place?: Place;
}

/** A declared table, with its columns, key and rules. */
export interface Table {
  name: string;
  physicalName?: string;
  id?: string;
  description?: string;
  tags: string[];
  columns: Column[];
  /** Column names in key order. */
  primaryKey: string[];
  forbidsExtraColumns: boolean;
  /** An undeclared column is allowed, and gives a warning. */
  warnsOfExtraColumns?: boolean;
  /**
   * How stored columns are matched to declared ones. Under `dataframe`, Akad's way, stored names are
   * case-sensitive, a timestamp satisfies `date`, and an integer column without nulls is not a `number`.
   */
  matching: 'standard' | 'dataframe';
  /** Every rule of the table and of its columns, in the order written. */
  rules: Rule[];
  place?: Place;
}

export type LogicalType =
  'string' | 'integer' | 'number' | 'boolean' | 'date' | 'timestamp' | 'time' | 'array' | 'object' | 'map';

/** What a column promises about each of its values. A null breaks only `required`. */
export interface Constraints {
  logicalType?: LogicalType;
  physicalType?: string;
  required?: boolean;
  unique?: boolean;
  allowedValues?: Scalar[];
  minLength?: number;
  maxLength?: number;
  /** ECMA-262, unanchored. */
  pattern?: string;
  /** A string format (`email`), a number width (`i32`) or a JDK date pattern, by logical type. */
  format?: string;
  /** Bounds and `multipleOf` are kept as written, so nothing is rounded. */
  minimum?: string;
  maximum?: string;
  exclusiveMinimum?: string;
  exclusiveMaximum?: string;
  multipleOf?: string;
  precision?: number;
  scale?: number;
  /** Whether times carry an offset. */
  timezone?: boolean;
  /** The zone of times that have no offset. UTC when unset. */
  defaultTimezone?: string;
  minItems?: number;
  maxItems?: number;
  uniqueItems?: boolean;
  minProperties?: number;
  maxProperties?: number;
}

/** A declared column, with its type, constraints and nested fields. */
export interface Column extends Constraints {
  name: string;
  physicalName?: string;
  id?: string;
  description?: string;
  classification?: string;
  tags: string[];
  /** An object's fields. ODCS's object option `required` is read into each field's own `required`. */
  properties?: Column[];
  /** An array's elements. */
  items?: Column;
  place?: Place;
  /** Where each constraint was written. */
  places?: Partial<Record<keyof Constraints | 'primaryKey', Place>>;
}

export const itemsStep = '[]';

export function storedName(named: { name: string; physicalName?: string }): string {
  return named.physicalName ?? named.name;
}

/** `['lines', '[]', 'sku']` reads `lines[].sku`. */
export function formatPath(path: ColumnPath): string {
  return path.map((step, index) => (index === 0 || step === itemsStep ? step : `.${step}`)).join('');
}

/** Firms have many words for what is secret, and few for what is not. */
const openClassifications = /^(|public|open|internal|internal[_ -]use(?:[_ -]only)?|general|unclassified|none)$/i;

/** The values of such a column, or of anything that holds it, never appear in samples or messages. */
export function isSensitive(column: Column): boolean {
  return (
    !openClassifications.test(column.classification?.trim() ?? '') ||
    [...(column.properties ?? []), ...(column.items ? [column.items] : [])].some(isSensitive)
  );
}
