/** A table's rules, stated once and then written for Troth, for Soda and for the Polars peers. */

export type Format = 'csv' | 'json' | 'parquet';

export interface ColumnRules {
  name: string;
  /** An ODCS logical type, or `instant` for a timestamp with a zone. */
  type: string;
  physicalType?: string;
  required: boolean;
  unique?: boolean;
  options?: { minimum?: number; maximum?: number; minLength?: number; maxLength?: number; pattern?: string };
  validValues?: string[];
  /** A percentage. */
  mostNulls?: number;
  /** Its length in characters is not its length in bytes. */
  isUnicode?: boolean;
}

export interface TableRules {
  name: string;
  columns: ColumnRules[];
  primaryKey?: string[];
  /** Conditions for bad rows, in SQL that DuckDB and Polars both read. */
  failures?: string[];
  /** More of them as Polars expressions, for what the other tools have a rule of their own for. */
  polarsFailures?: string[];
  /** How CSV spells null, if not as nothing. */
  nullText?: string;
}

/** The ODCS document, for Troth and the Data Contract CLI. `server` holds `type` and its keys. */
export function odcsContract(rules: TableRules, server: Record<string, unknown>): Record<string, unknown> {
  const { name, columns, primaryKey, failures = [], nullText } = rules;
  const properties = columns.map(({ type, options, validValues, mostNulls, isUnicode: _, ...column }) => ({
    ...column,
    logicalType: type === 'instant' ? 'timestamp' : type,
    ...(primaryKey?.includes(column.name) && { primaryKey: true }),
    ...(options && { logicalTypeOptions: options }),
    ...(validValues && { quality: [{ metric: 'invalidValues', arguments: { validValues }, mustBe: 0 }] }),
    ...(mostNulls && { quality: [{ metric: 'nullValues', unit: 'percent', mustBeLessOrEqualTo: mostNulls }] }),
  }));
  const queries = failures.map((wrong, index) => ({
    id: `rule${index}`,
    type: 'sql',
    description: `No row has ${wrong}`,
    query: `SELECT count(*) FROM {object} WHERE ${wrong}`,
    mustBe: 0,
  }));
  const hasNullText = nullText !== undefined && server.format === 'csv';
  const reading = hasNullText && { customProperties: [{ property: 'nullValues', value: [nullText] }] };
  return {
    apiVersion: 'v3.1.0',
    kind: 'DataContract',
    id: name,
    version: '1.0.0',
    status: 'active',
    servers: [{ server: 'bench', ...server, ...reading }],
    schema: [{ name, properties, quality: [{ metric: 'rowCount', mustBeGreaterOrEqualTo: 1000 }, ...queries] }],
  };
}

const sodaKeys: Record<string, string> = {
  minLength: 'valid_min_length',
  maxLength: 'valid_max_length',
  minimum: 'valid_min',
  maximum: 'valid_max',
};

function sodaChecks({ required, unique, options = {}, validValues, mostNulls }: ColumnRules): unknown[] {
  return [
    ...(required ? [{ missing: {} }] : []),
    ...(mostNulls ? [{ missing: { threshold: { metric: 'percent', must_be_less_than_or_equal: mostNulls } } }] : []),
    ...(unique ? [{ duplicate: {} }] : []),
    ...(validValues ? [{ invalid: { valid_values: validValues } }] : []),
    ...Object.entries(options).map(([key, value]) => ({
      invalid: {
        qualifier: key,
        [sodaKeys[key] ?? 'valid_format']: key === 'pattern' ? { name: key, regex: value } : value,
      },
    })),
  ];
}

/** The same checks for Soda 4. `dataset` is such as `ds/main/orders`. */
export function sodaContract(
  { columns, primaryKey, failures = [] }: TableRules,
  dataset: string,
): Record<string, unknown> {
  return {
    dataset,
    columns: columns.map((column) => {
      const checks = sodaChecks(column);
      return { name: column.name, ...(checks.length > 0 && { checks }) };
    }),
    checks: [
      { schema: {} },
      { row_count: { threshold: { must_be_greater_than_or_equal: 1000 } } },
      ...(primaryKey ? [{ duplicate: { columns: primaryKey } }] : []),
      ...failures.map((expression, index) => ({ failed_rows: { qualifier: `rule${index}`, expression } })),
    ],
  };
}
