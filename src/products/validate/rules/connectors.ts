// The rules on connector inputs.

import { type ConnectionType, isLiteralSecret } from '../../../connections/connection-types.ts';
import type { Contract } from '../../../contract/model.ts';
import { parseContract } from '../../../contract/read-contract.ts';
import { describeError, TrothError } from '../../../support/errors.ts';
import { didYouMean } from '../../../support/suggest.ts';
import { type ConnectorInput, inputKey, strategies } from '../../manifest/inputs-schema.ts';
import { connectorInputs, inputPlace, type Product } from '../../manifest/product.ts';
import { type Findings, type RuleReport, repeatsIn } from '../findings.ts';

const everywhere = ['cursor_field', 'primary_key', 'incremental', 'load_hints', 'contract', 'on_breach'];
const files = ['path', 'on_rewrite', 'format', 'delimiter', 'quote', 'encoding', 'skip_rows', 'sheet', 'records_path'];
const tables = ['table', 'schema'];
const requests = [
  'endpoint',
  'endpoint_path',
  'http_method',
  'query_params',
  'body',
  'auth',
  'headers',
  'timeout_seconds',
];

const configKeys: Record<ConnectionType | 'pipeline', string[]> = {
  pipeline: tables,
  file: files,
  s3: files,
  http: [...requests, 'records_path', 'pagination', 'rate_limit_rps', 'max_attempts', 'format', 'delimiter', 'quote'],
  postgres: tables,
  mysql: tables,
  kafka: ['topic', 'format'],
};

/** What can be told about connector inputs without their connections. */
export function checkConnectors(product: Product, findings: Findings): void {
  const rule = findings.rule('Cross-references', 'connector-inputs');
  for (const input of connectorInputs(product)) {
    const at = (...path: PropertyKey[]) => inputPlace(product, input, ...path);
    const { id, connection, ingestion_strategy: strategy, columns } = input;
    if ((input.connector_ref === undefined) === (connection === undefined)) {
      rule.error(at(), `input "${id}" needs either connector_ref or connection`);
    }
    if (connection?.type === 'file' && product.files.read(connection.path) === undefined) {
      rule.error(
        at('connection', 'path'),
        `input "${id}" names ${connection.path}, which is not in the product's folder`,
      );
    }
    if (connection) checkAgainstConnection(product, input, connection.type, rule);
    if (isLiteralSecret([input.ingestion_config, connection])) {
      const hint = 'Keep it in a connection, or write ${VARIABLE}.';
      rule.error(
        at('ingestion_config'),
        `input "${id}" holds a credential, which a deployment would store as it is`,
        hint,
      );
    }
    if (!(strategies as readonly string[]).includes(strategy)) {
      rule.error(
        at('ingestion_strategy'),
        `the strategy "${strategy}" is not supported`,
        `Use one of ${strategies.join(', ')}.`,
      );
    } else if (strategy === 'snapshot_diff' && inputKey(input).length === 0) {
      rule.error(at('ingestion_strategy'), 'snapshot_diff needs ingestion_config.primary_key');
    }
    if (cursorFieldOf(input) !== undefined && (strategy === 'full_refresh' || strategy === 'snapshot_diff')) {
      rule.error(
        at('ingestion_config'),
        `${strategy} reads everything, so it takes no cursor`,
        'Use ingestion_strategy: incremental.',
      );
    }
    if (strategy === 'cdc' ? cursorFieldOf(input) !== undefined : input.ingestion_config.incremental?.mode === 'cdc') {
      rule.error(at('ingestion_config'), 'change data capture is ingestion_strategy: cdc, and takes no cursor');
    }
    const { merge_strategy, hard_delete } = input.ingestion_config.load_hints ?? {};
    const merges =
      strategy === 'cdc' || ((strategy === 'incremental' || strategy === 'api_poll') && inputKey(input).length > 0);
    if ((merge_strategy || hard_delete) && !merges) {
      rule.error(
        at('ingestion_config', 'load_hints'),
        'merge_strategy and hard_delete need a primary_key, under incremental, api_poll or cdc',
      );
    }
    if (input.ingestion_config.on_breach && !input.ingestion_config.contract) {
      rule.error(at('ingestion_config', 'on_breach'), 'on_breach needs a contract');
    }
    try {
      inputContract(product, input);
    } catch (error) {
      rule.error(at('ingestion_config', 'contract'), describeError(error));
    }
    const names = columns?.map(({ name }) => name);
    for (const index of repeatsIn(names?.map((name) => name.toLowerCase()) ?? [])) {
      rule.error(at('columns', index), `column "${names?.[index]}" is declared twice`);
    }
    for (const [index, check] of input.fitness.entries()) {
      if (check.type === 'schema_match' && !names)
        rule.error(at('fitness', index), "schema_match needs the input's columns");
      if (!('column' in check) || !names || names.includes(check.column)) continue;
      rule.error(
        at('fitness', index, 'column'),
        `"${check.column}" is not among the input's columns`,
        didYouMean(check.column, names),
      );
    }
  }
}

/** It is read as a fetched one is, so it can refer to no file. */
export function inputContract(
  product: Product,
  { id, ingestion_config: { contract: location } }: ConnectorInput,
): Contract | undefined {
  if (location === undefined) return undefined;
  const text = product.files.read(location);
  if (text !== undefined) return parseContract(text, { location, fetched: true });
  throw new TrothError('contract-unreadable', `input "${id}" names ${location}, which is not in the product's folder`);
}

export function cursorFieldOf({ ingestion_config }: ConnectorInput): string | undefined {
  return ingestion_config.cursor_field ?? ingestion_config.incremental?.cursor_field;
}

export function checkAgainstConnection(
  product: Product,
  input: ConnectorInput,
  type: ConnectionType | 'pipeline',
  rule: RuleReport,
): void {
  const at = (...path: string[]) => inputPlace(product, input, ...path);
  const { ingestion_strategy: strategy, ingestion_config: config } = input;
  for (const key of Object.keys(config)) {
    if (everywhere.includes(key) || configKeys[type].includes(key)) continue;
    rule.error(at('ingestion_config', key), `a ${type} connection takes no "${key}"`);
  }
  if (strategy === 'api_poll' && type !== 'http')
    rule.error(at('ingestion_strategy'), `api_poll needs an http connection, not ${type}`);
  if (strategy === 'cdc' && type !== 'postgres')
    rule.error(at('ingestion_strategy'), `cdc needs a postgres connection, not ${type}`);
  if (
    strategy === 'incremental' &&
    config.load_hints?.merge_strategy !== 'scd2' &&
    cursorFieldOf(input) === undefined &&
    ['http', 'postgres', 'mysql', 'pipeline'].includes(type)
  ) {
    rule.error(at('ingestion_strategy'), `incremental needs ingestion_config.cursor_field with a ${type} connection`);
  }
}
