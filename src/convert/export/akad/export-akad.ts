// Exports a contract in Akad's format.

import { type Column, type Contract, type Server, storedName, type Table } from '../../../contract/model.ts';
import { TrothError } from '../../../support/errors.ts';
import { compact, type Mapping } from '../../plain-data.ts';
import type { Coverage } from '../coverage.ts';
import type { WrittenDocument } from '../odcs/export-odcs.ts';
import { valueType } from '../value-type.ts';
import { AkadRules } from './rules.ts';

/** The model in Akad's format, which describes one table. */
export function writeAkad(contract: Contract, coverage: Coverage, server: Server | undefined): WrittenDocument {
  const [table, another] = contract.tables;
  if (!table || another) {
    throw new TrothError('export-one-table', `An Akad contract has one table, and this has ${contract.tables.length}`, {
      hint: another && `Choose one of ${contract.tables.map(({ name }) => name).join(', ')}.`,
    });
  }
  const columns = new Map(
    table.columns.flatMap((column) => columnEntry(column, coverage).map((entry) => [column, entry] as const)),
  );
  const rules = new AkadRules(table, coverage);
  const { webhook, slack, teams, pagerduty, policy, email } = contract.notifications;
  const party = (who: Contract['owner']): Mapping => ({
    team: who?.team ?? 'TODO',
    email: who?.email ?? 'TODO@example.com',
  });
  const document = compact({
    apiVersion: 'datacontract/v1',
    kind: 'DataContract',
    metadata: compact({
      name: contract.id,
      version: contract.version,
      description: contract.description ?? table.description,
      owner: party(contract.owner),
      tags: contract.tags,
    }),
    dataset: dataset(table, server, coverage),
    // A contract that does not say stops a pipeline; Akad's own default does not.
    on_breach: contract.onBreach ?? 'fail',
    consumers: contract.consumers.map((consumer) =>
      compact({ ...party(consumer), slack_webhook: consumer.slackWebhook, depends_on: consumer.dependsOn }),
    ),
    schema: {
      ...(coverage.keep(table, 'forbidsExtraColumns') &&
        columns.size === table.columns.length && { enforce_no_extra_columns: true }),
      columns: [...columns.values()],
    },
    ...rules.sections(),
    notifications: compact({
      webhook: webhook && compact({ ...webhook }),
      slack: slack && { webhook_url: slack.webhookUrl },
      teams: teams && { webhook_url: teams.webhookUrl },
      pagerduty: pagerduty && compact({ routing_key: pagerduty.routingKey, url: pagerduty.url }),
      policy:
        policy &&
        compact({ after_failures: policy.afterFailures, on_warnings: policy.onWarnings, every_run: policy.everyRun }),
      email:
        email &&
        compact({
          smtp_host: email.smtpHost,
          smtp_port: email.smtpPort,
          smtp_user: email.smtpUser,
          smtp_password_env: email.smtpPasswordEnv,
          recipients: email.recipients,
        }),
    }),
  });
  if (table.forbidsExtraColumns && columns.size < table.columns.length) coverage.change(table, 'no extra columns');
  return { document, columns };
}

function columnEntry(column: Column, coverage: Coverage): Mapping[] {
  const { kind } = valueType(column);
  const type = kind === 'uuid' ? 'string' : kind;
  if (!/^(string|integer|float|decimal|boolean|date|timestamp)$/.test(type)) {
    coverage.change(column, 'the whole column, since Akad has no such type');
    return [];
  }
  coverage.keep(column, 'logicalType');
  const allowed = coverage.write(column, 'allowedValues', (values) =>
    type === 'string' ? values.map(String) : undefined,
  );
  const nullable = !coverage.keep(column, 'required');
  return [
    compact({ name: storedName(column), type, nullable, description: column.description, allowed_values: allowed }),
  ];
}

function dataset(table: Table, server: Server | undefined, coverage: Coverage): Mapping {
  const { path, location, format, connectionString, host, port, database, schema, ...others } = server?.options ?? {};
  const leftOut = Object.keys(others).filter((key) => !/^(id|description|environment)$/.test(key));
  if (leftOut.length > 0) coverage.change(table, `the server's ${leftOut.join(', ')}`);
  const table_name = storedName(table);
  if (connectionString) return { format: 'sql', connection_string: connectionString, table_name };
  if (server?.type === 'postgres' || server?.type === 'mysql') {
    const [scheme, prefix] =
      server.type === 'postgres' ? ['postgresql', 'DATACONTRACT_POSTGRES'] : ['mysql+pymysql', 'DATACONTRACT_MYSQL'];
    const searchPath =
      schema && schema !== 'public' && server.type === 'postgres' ? `?options=-csearch_path%3D${schema}` : '';
    const url = `${scheme}://\${${prefix}_USERNAME}:\${${prefix}_PASSWORD}@${host}:${port}/${database}${searchPath}`;
    return { format: 'sql', connection_string: url, table_name };
  }
  const place = path ?? location;
  const known = /^(parquet|csv|json|delta)$/.exec(String(format ?? 'parquet'))?.[0];
  if (typeof place === 'string' && known) return { format: known, location: place.replaceAll('{model}', table.name) };
  if (server) coverage.change(table, `the ${server.type} server ${server.name}`);
  return { format: 'parquet' };
}
