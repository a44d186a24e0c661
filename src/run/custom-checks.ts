// Turns the rules that name a custom check into SQL rules, from the folder that the user names.

import { readdirSync, readFileSync } from 'node:fs';
import { join, parse } from 'node:path';
import { Settings } from '../config/settings.ts';
import { asSqlRule, invalidCustomCheck, readCustomCheckFile } from '../contract/custom-check.ts';
import type { Contract, Server, Table } from '../contract/model.ts';
import type { Rule } from '../contract/rules.ts';
import { describeError } from '../support/errors.ts';
import { didYouMean } from '../support/suggest.ts';
import { readsFiles } from './open-source.ts';
import type { RunOptions } from './options.ts';

/** A check's `queries` go by these names where they are not the server's type. */
const dialectNames = new Map([
  ['sqlserver', 'tsql'],
  ['mssql', 'tsql'],
  ['impala', 'hive'],
  ['postgresql', 'postgres'],
  ['mariadb', 'mysql'],
]);

/** Unset where the caller brings an engine of its own. */
function dialectOf(server: Server | undefined, options: RunOptions): string | undefined {
  if (options.source) return undefined;
  if (readsFiles(server, options)) return 'duckdb';
  const type =
    server?.type === 'sql' ? /^[a-z]+(?=[+:])/.exec(String(server.options.connectionString))?.[0] : server?.type;
  return type && (dialectNames.get(type) ?? type);
}

/** The name comes from a contract, so it is only ever compared with the folder's list. */
function fileOf(check: string, folder: string | undefined): string {
  if (folder === undefined) {
    const hint = 'Name their folder with --custom-quality-checks or DATACONTRACT_CUSTOM_QUALITY_CHECKS.';
    throw invalidCustomCheck(`The rule needs ${check}, one of your custom checks`, hint);
  }
  const files = readdirSync(folder).filter((file) => /\.ya?ml$/.test(file));
  const [file, twin] = files.filter((each) => parse(each).name === check);
  if (twin) throw invalidCustomCheck(`${check} is defined by both ${file} and ${twin}`);
  if (file) return join(folder, file);
  const names = files.map((each) => parse(each).name);
  throw invalidCustomCheck(`${folder} has no custom check "${check}"`, didYouMean(check, names));
}

/** A check that cannot be used makes an error of its own rule alone. */
export function withCustomChecks(contract: Contract, server: Server | undefined, options: RunOptions): Contract {
  const folder = (options.settings ?? Settings.fromEnvironment()).get('DATACONTRACT_CUSTOM_QUALITY_CHECKS');
  const resolve = (rule: Rule, table: Table): Rule => {
    if (rule.kind !== 'customCheck') return rule;
    try {
      const file = fileOf(rule.check, folder);
      const definition = readCustomCheckFile(readFileSync(file, 'utf8'), file);
      return asSqlRule(rule, definition, table.name, dialectOf(server, options));
    } catch (error) {
      const type = `${rule.column ? 'field' : 'model'}_quality_custom`;
      return { description: rule.check, ...rule, kind: 'broken', type, reason: describeError(error) };
    }
  };
  const tables = contract.tables.map((table) => ({ ...table, rules: table.rules.map((rule) => resolve(rule, table)) }));
  return { ...contract, tables };
}
