// Reads Akad's format into the contract model.

import type { YamlNode } from '../../support/yaml/node.ts';
import { constrain, readValues } from '../constraints.ts';
import { hoursToSeconds } from '../duration.ts';
import { stated } from '../fields.ts';
import type { ContractBody, Findings } from '../findings.ts';
import type { Column, Server, Table } from '../model.ts';
import { toNotifications } from '../odcs/read-extensions.ts';
import { asNumber } from '../odcs/read-thresholds.ts';
import type { Rule, RuleBody, RuleInfo } from '../rules.ts';
import type { Scalar } from '../scalars.ts';
import { type AkadDocument, akadTypes } from './schema.ts';

type Root = YamlNode<AkadDocument>;

export function readAkad(root: Root, findings: Findings): ContractBody {
  const { metadata, dataset, on_breach, consumers, notifications } = root.value;
  if (root.value.schema && root.value.schema_) {
    findings.error('repeated-name', 'The contract has both schema and schema_', root.get('schema_').place);
  }
  const schema = root.get(root.value.schema ? 'schema' : 'schema_');
  const table: Table = {
    name: metadata.name,
    ...stated({ physicalName: dataset.format === 'sql' ? dataset.table_name : undefined }),
    tags: [],
    columns: schema.get('columns').items().map(readColumn),
    primaryKey: [],
    forbidsExtraColumns: schema.value?.enforce_no_extra_columns ?? false,
    matching: 'dataframe',
    rules: readRules(root, findings),
    place: schema.place,
  };
  const { webhook, slack, teams, pagerduty, policy, email } = notifications ?? {};
  return {
    id: metadata.name,
    version: metadata.version,
    ...stated({ description: metadata.description }),
    tags: metadata.tags ?? [],
    owner: { team: metadata.owner.team, email: metadata.owner.email },
    consumers: (consumers ?? []).map(({ team, email, slack_webhook, depends_on }) => ({
      ...stated({ team, email, slackWebhook: slack_webhook }),
      dependsOn: depends_on ?? [],
    })),
    onBreach: on_breach ?? 'warn',
    notifications: toNotifications({
      webhook,
      slack: slack && { webhookUrl: slack.webhook_url },
      teams: teams && { webhookUrl: teams.webhook_url },
      pagerduty: pagerduty && { routingKey: pagerduty.routing_key, url: pagerduty.url },
      policy: policy && {
        afterFailures: policy.after_failures,
        onWarnings: policy.on_warnings,
        everyRun: policy.every_run,
      },
      email: email && {
        smtpHost: email.smtp_host,
        smtpPort: email.smtp_port,
        smtpUser: email.smtp_user,
        smtpPasswordEnv: email.smtp_password_env,
        recipients: email.recipients,
      },
    }),
    servers: readServers(root, findings),
    tables: [table],
    rules: [],
  };
}

function readServers(root: Root, findings: Findings): Server[] {
  const { format, location, connection_string: connectionString, table_name } = root.value.dataset;
  const { place } = root.get('dataset');
  const needed = format === 'sql' ? { connection_string: connectionString, table_name } : { location };
  for (const [key, value] of Object.entries(needed)) {
    if (!value) findings.warn('missing-key', `dataset.${key} is missing, so the data must come from elsewhere`, place);
  }
  const name = 'dataset';
  if (format === 'sql') return connectionString ? [{ name, type: 'sql', options: { connectionString }, place }] : [];
  if (!location) return [];
  if (/^s3:\/\//i.test(location)) return [{ name, type: 's3', options: { location, format }, place }];
  return [{ name, type: 'local', options: { path: location, format }, place }];
}

function readColumn(node: YamlNode<NonNullable<AkadDocument['schema']>['columns'][number]>): Column {
  const { name, type, nullable, description, allowed_values } = node.value;
  const column: Column = { name, ...stated({ description }), tags: [], place: node.place };
  const logicalType = type === 'float' || type === 'decimal' ? 'number' : type;
  if (akadTypes.includes(type)) constrain(column, 'logicalType', logicalType, node.get('type'));
  if (type === 'decimal') constrain(column, 'physicalType', type, node.get('type'));
  if (nullable === false) constrain(column, 'required', true, node.get('nullable'));
  if (allowed_values) {
    constrain(column, 'allowedValues', readValues(node.get('allowed_values'), logicalType), node.get('allowed_values'));
  }
  return column;
}

function readRules(root: Root, findings: Findings): Rule[] {
  const rules: Rule[] = [];
  const add = (node: YamlNode, body: RuleBody, info: Partial<RuleInfo> = {}): void => {
    rules.push({ category: 'quality', severity: 'error', tags: [], place: node.place, ...info, ...body });
  };
  const addLimit = (node: YamlNode, body: (value: Scalar) => RuleBody, info?: Partial<RuleInfo>): void => {
    if (node.value !== undefined && node.value !== null) add(node, body(asNumber(node.value as Scalar)), info);
  };
  const atLeast = (value: Scalar) => ({ threshold: { operator: '>=', value } }) as const;
  const atMost = (value: Scalar) => ({ threshold: { operator: '<=', value } }) as const;

  const { freshness, dataset } = root.value;
  if (freshness) {
    const column = freshness.check_column ?? (dataset.format === 'sql' ? dataset.partition_column : undefined);
    add(
      root.get('freshness').get('max_age_hours'),
      { kind: 'freshness', maxAgeSeconds: hoursToSeconds(freshness.max_age_hours) },
      { category: 'servicelevel', ...(column && { column: [column] }) },
    );
  }
  addLimit(root.get('volume').get('min_rows'), (value) => ({ kind: 'rowCount', ...atLeast(value) }));
  addLimit(root.get('volume').get('max_rows'), (value) => ({ kind: 'rowCount', ...atMost(value) }));
  for (const node of root.get('quality').items()) {
    const before = rules.length;
    const on = { column: [node.value.column] };
    const unit = 'percent';
    addLimit(node.get('max_null_percentage'), (value) => ({ kind: 'nullValues', unit, ...atMost(value) }), on);
    addLimit(
      node.get('max_duplicate_percentage'),
      (value) => ({ kind: 'duplicateValues', counting: 'surplusRows', unit, ...atMost(value) }),
      on,
    );
    addLimit(node.get('min_value'), (value) => ({ kind: 'statistic', statistic: 'min', ...atLeast(value) }), on);
    addLimit(node.get('max_value'), (value) => ({ kind: 'statistic', statistic: 'max', ...atMost(value) }), on);
    if (rules.length === before) {
      findings.warn('incomplete-rule', `The quality rule on ${node.value.column} sets no limit`, node.place);
    }
  }
  for (const node of root.get('business_rules').items()) {
    const { name, expression, description } = node.value;
    add(node.get('expression'), { kind: 'expression', expression }, stated({ name, description }));
  }
  return rules;
}
