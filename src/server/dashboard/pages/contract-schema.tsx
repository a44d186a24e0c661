// A contract's columns, rules and service levels.

import type { FC } from 'hono/jsx';
import { allColumns } from '../../../contract/columns.ts';
import { type Table as ContractTable, formatPath } from '../../../contract/model.ts';
import type { Rule } from '../../../contract/rules.ts';
import { constraintsOf, describeRule } from '../../../convert/export/describe.ts';
import { counted } from '../../../report/wording.ts';
import { Card, Table, Tags } from '../components/blocks.tsx';
import { ContractHeading, fetchShownContract, NotPublished } from '../components/contract-heading.tsx';
import { OldVersionNotice } from '../components/old-version.tsx';
import type { DashboardPage } from '../page.ts';

const Columns: FC<{ table: ContractTable }> = ({ table }) => (
  <Table headings={['Column', 'Type', 'Promises']}>
    {allColumns(table.columns).map(({ column, path }) => (
      <tr>
        <td>
          <code class="name">{formatPath(path)}</code>
          {column.description && <small>{column.description}</small>}
        </td>
        <td>
          <span class="word">{column.logicalType ?? '–'}</span>
          {column.physicalType && (
            <small class={column.physicalType.length > 30 ? undefined : 'word'}>{column.physicalType}</small>
          )}
        </td>
        <td class="promises">
          {path.length === 1 && table.primaryKey.includes(column.name) && <span class="chip accent">primary key</span>}
          {column.classification && <span class="chip late">{column.classification}</span>}
          {constraintsOf(column).map(([key, text]) => key !== 'logicalType' && <span class="chip">{text}</span>)}
          <Tags tags={column.tags} />
        </td>
      </tr>
    ))}
  </Table>
);

const Rules: FC<{ title: string; rules: Rule[] }> = ({ title, rules }) =>
  rules.length === 0 ? null : (
    <Card title={title} aside={counted(rules.length, 'rule')}>
      <Table headings={['On', 'Rule']}>
        {rules.map((rule) => (
          <tr>
            <td class="label">
              {rule.column ? <code class="name">{formatPath(rule.column)}</code> : <span class="muted">all rows</span>}
            </td>
            <td>
              <code>{describeRule(rule)}</code>
              {rule.description && <small>{rule.description}</small>}
              {rule.kind === 'unchecked' && <small>Not checked: {rule.reason}</small>}
            </td>
          </tr>
        ))}
      </Table>
    </Card>
  );

export const contractSchema: DashboardPage = {
  path: '/ui/contracts/:name/schema',
  section: 'Overview',
  async render({ api, param, query }) {
    const shown = await fetchShownContract(api, param('name'), query('version'));
    const { contract, health } = shown;
    const body = (
      <>
        <ContractHeading {...shown} tab="schema" />
        <OldVersionNotice {...shown} tab="schema" />
        {!contract && <NotPublished />}
        {contract?.tables.map((table) => (
          <>
            <Card title={table.name} aside={table.description ?? counted(table.columns.length, 'column')}>
              <Columns table={table} />
            </Card>
            <Rules title={`Rules of ${table.name}`} rules={table.rules} />
          </>
        ))}
        <Rules title="Service levels" rules={contract?.rules ?? []} />
      </>
    );
    return { title: `Schema of ${health.name}`, body };
  },
};
