// A contract's versions, and what changed between any two.

import type { FC } from 'hono/jsx';
import { dump } from 'js-yaml';
import { isBreaking } from '../../../contract/diff/change.ts';
import { compareContracts } from '../../../contract/diff/contract-diff.ts';
import type { Contract } from '../../../contract/model.ts';
import type { ContractSummary } from '../../../registry/registry.ts';
import { contractPath } from '../../../registry/remote/client.ts';
import { compareVersions } from '../../../registry/version-order.ts';
import { Age, Card, Empty, Table } from '../components/blocks.tsx';
import { ContractHeading, fetchShownContract, fetchVersion, NotPublished } from '../components/contract-heading.tsx';
import { LineDiff } from '../components/line-diff.tsx';
import { OldVersionNotice } from '../components/old-version.tsx';
import { Status } from '../components/status.tsx';
import { contractPage } from '../links.ts';
import type { DashboardPage } from '../page.ts';

const yamlOf = (contract: Contract): string => dump(contract.origin.document, { lineWidth: -1 });

const Choice: FC<{ label: string; versions: ContractSummary[]; chosen: Contract }> = ({ label, versions, chosen }) => (
  <label>
    {label}
    <select name={label.toLowerCase()}>
      {versions.map(({ version }) => (
        <option value={version} selected={version === chosen.version}>
          v{version}
        </option>
      ))}
    </select>
  </label>
);

const Comparison: FC<{ from: Contract; to: Contract; versions: ContractSummary[] }> = ({ from, to, versions }) => {
  const changes = compareContracts(from, to).changes.toSorted((a, b) => Number(isBreaking(b)) - Number(isBreaking(a)));
  const breaking = changes.filter(isBreaking).length;
  return (
    <Card
      title={`Changes from v${from.version} to v${to.version}`}
      aside={`${breaking} breaking, ${changes.length - breaking} safe`}
    >
      <form class="filters" autocomplete="off">
        <Choice label="From" versions={versions} chosen={from} />
        <Choice label="To" versions={versions} chosen={to} />
        <button type="submit">Compare</button>
      </form>
      {changes.length === 0 ? (
        <Empty title="The promises are the same">Nothing that a consumer relies on has changed.</Empty>
      ) : (
        <Table headings={['For consumers', 'Change']}>
          {changes.map(({ severity, path, message, affected_consumers: teams = [] }) => (
            <tr>
              <td class="tight">
                {severity === 'BREAKING' ? <Status of="breaking" tone="bad" /> : <Status of="safe" tone="good" />}
              </td>
              <td>
                {message}
                <small>
                  <code>{path}</code>
                  {teams.length > 0 && ` · affects ${teams.join(', ')}`}
                </small>
              </td>
            </tr>
          ))}
        </Table>
      )}
      <LineDiff before={yamlOf(from)} after={yamlOf(to)} />
    </Card>
  );
};

const VersionList: FC<{ versions: ContractSummary[] }> = ({ versions }) => (
  <Card title="Versions">
    <Table headings={['Version', 'Published|number']}>
      {versions.map(({ name, version, is_current, forced, published_at, published_by }) => (
        <tr>
          <td>
            <a class="name" href={contractPage(name, 'schema', { version })}>
              v{version}
            </a>{' '}
            {is_current && <span class="chip accent">current</span>}
            {forced && <span class="chip bad">forced</span>}
            <small>by {published_by}</small>
          </td>
          <td class="number">
            <Age at={published_at} />
          </td>
        </tr>
      ))}
    </Table>
  </Card>
);

export const contractVersions: DashboardPage = {
  path: '/ui/contracts/:name/versions',
  section: 'Overview',
  async render({ api, param, query }) {
    const shown = await fetchShownContract(api, param('name'), query('to'));
    const { contract: to, health } = shown;
    const published = await api.get<ContractSummary[]>(`${contractPath(health.name)}/versions`);
    // By number, not by date: a fix to an older line may be published after a newer major.
    const versions = published.toSorted((a, b) => compareVersions(b.version, a.version));
    const earlier =
      query('from') ?? versions[versions.findIndex(({ version }) => version === to?.version) + 1]?.version;
    const from = earlier === undefined ? undefined : await fetchVersion(api, health.name, earlier);
    const body = (
      <>
        <ContractHeading {...shown} tab="versions" />
        <OldVersionNotice {...shown} tab="versions" />
        {to ? (
          <div class="split">
            <div>
              {from && <Comparison from={from} to={to} versions={versions} />}
              <Card>
                <details class="padded" open={!from}>
                  <summary>The document of v{to.version}</summary>
                  <pre>{yamlOf(to)}</pre>
                </details>
              </Card>
            </div>
            <VersionList versions={versions} />
          </div>
        ) : (
          <NotPublished />
        )}
      </>
    );
    return { title: `Versions of ${health.name}`, body };
  },
};
