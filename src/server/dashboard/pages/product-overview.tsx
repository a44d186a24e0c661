// A product's first tab: its figures, charts and runs.

import type { Child, FC } from 'hono/jsx';
import { referenceTo } from '../../../products/catalog/lineage.ts';
import { counted, formatCount } from '../../../report/wording.ts';
import type { ProductDetail } from '../../../serving/catalog/shapes.ts';
import { Age, Card, Empty, Facts, Table } from '../components/blocks.tsx';
import { measureCharts } from '../components/measure-charts.tsx';
import { productTab } from '../components/product-heading.tsx';
import { formatScore, Level } from '../components/product-table.tsx';
import { Status } from '../components/status.tsx';
import { formatDuration, formatInstant } from '../format.ts';
import { contractPage, lineagePage, productPage, productsPage, runPage } from '../links.ts';

const Figure: FC<{ label: string; value: Child; note: Child }> = ({ label, value, note }) => (
  <div class="card figure">
    <span class="muted">{label}</span>
    <strong>{value}</strong>
    <small>{note}</small>
  </div>
);

const Figures: FC<{ product: ProductDetail }> = ({ product }) => {
  const { last_published_at: at, row_count, partition_count, table_versions, downstream } = product;
  const layout = partition_count > 0 ? `in ${counted(partition_count, 'partition')}` : 'in one table';
  return (
    <div class="tiles">
      <Figure label="Quality score" value={formatScore(product.quality_score)} note="of checks passed in 30 days" />
      <Figure
        label="Freshness"
        value={at ? <Age at={at} /> : '–'}
        note={at ? formatInstant(at) : table_versions.length > 0 ? 'no fresh rows' : 'not published yet'}
      />
      <Figure
        label="Rows"
        value={row_count === null ? '–' : formatCount(row_count)}
        note={table_versions[0] ? `${layout}, version ${table_versions[0].version}` : 'no table yet'}
      />
      <Figure
        label="Downstream"
        value={formatCount(downstream.length)}
        note={<a href={lineagePage(referenceTo(product))}>See the impact</a>}
      />
    </div>
  );
};

const Runs: FC<{ product: ProductDetail }> = ({ product: { name, runs } }) =>
  runs.length === 0 ? (
    <Empty title="It has not run yet" command={`troth run ${name}`}>
      Its schedule will run it, or you can.
    </Empty>
  ) : (
    <Table headings={['Result', 'Partition', 'Rows|number wide', 'Took|number wide', 'Started|number']}>
      {runs.map((run) => (
        <tr>
          <td class="tight">
            <Status of={run.status} />
          </td>
          <td>
            {run.partition ?? <span class="muted">All</span>}{' '}
            {run.attempt > 1 && <span class="chip">attempt {run.attempt}</span>}
            {run.reason && <small>{run.reason}</small>}
          </td>
          <td class="number wide">{run.row_count === null ? '–' : formatCount(run.row_count)}</td>
          <td class="number wide">{run.duration_ms === null ? '–' : formatDuration(run.duration_ms)}</td>
          <td class="number">
            {run.report_id === null ? (
              <Age at={run.started_at} />
            ) : (
              <a href={runPage(run.report_id)}>
                <Age at={run.started_at} />
              </a>
            )}
          </td>
        </tr>
      ))}
    </Table>
  );

const chips = (names: string[], href?: (name: string) => string): Child =>
  names.length > 0 &&
  names.map((name) =>
    href ? (
      <a class="chip" href={href(name)}>
        {name}
      </a>
    ) : (
      <span class="chip">{name}</span>
    ),
  );

function scheduleOf({ type, expression, timezone }: ProductDetail['schedule']): Child {
  if (type !== 'cron') return type === 'event' ? 'When its inputs publish' : 'On request';
  return (
    <>
      <code>{expression}</code> <span class="muted">{timezone}</span>
    </>
  );
}

export const productOverview = productTab('', async (product, { api, query }) => (
  <>
    <Figures product={product} />
    {await measureCharts(api, product, query('aggregate'))}
    <div class="split">
      <Card title="Runs">
        <Runs product={product} />
      </Card>
      <Card title="About">
        <Facts
          facts={{
            Owner: product.owner,
            Classification: <Level of={product.classification} />,
            Schedule: scheduleOf(product.schedule),
            Sources: chips(product.sources),
            Reads: chips(product.upstream_refs, productPage),
            Feeds: chips(product.downstream_refs, productPage),
            Tags: chips(product.tags, (q) => productsPage({ q })),
            Contract: <a href={contractPage(product.name)}>Checks and their history →</a>,
          }}
        />
      </Card>
    </div>
  </>
));
