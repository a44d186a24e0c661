// The charts of a product's measures.

import type { Child } from 'hono/jsx';
import { counted } from '../../../report/wording.ts';
import type { ProductDetail, ProductPartition } from '../../../serving/catalog/shapes.ts';
import { describeError, TrothError } from '../../../support/errors.ts';
import { formatDuration, formatName } from '../format.ts';
import type { RegistryApi } from '../registry-api.ts';
import { Card, Empty } from './blocks.tsx';
import { Chart, type ChartPoint, type ChartProps } from './chart.tsx';
import { apiPathOf, majorReference } from './product-heading.tsx';

type Bucket = { _bucket: string } & Record<string, unknown>;

const mostBuckets = 90;
const aggregates = { sum: 'Sum', avg: 'Average', min: 'Least', max: 'Most' };

/** A day that starts at 22:00 UTC is still that day where the product lives. */
function labelTime(start: string, bucket: string, timeZone: string): string {
  if (bucket === 'hour') return start;
  const day = start.includes('T') ? new Date(start).toLocaleDateString('sv-SE', { timeZone }) : start;
  return `${day}T00:00:00Z`;
}

/** The longest that each kind of bucket lasts, with room for a change of the clocks. */
const bucketHours: Record<string, number> = { hour: 1, day: 25, week: 169, month: 745, year: 8785 };

/** Over all the buckets, where that can be worked out from them. An average of averages would be wrong. */
function headlineOf(points: ChartPoint[], aggregate: string, bucket: string): ChartProps['headline'] {
  const values = points.map(({ value }) => value);
  const value = {
    sum: values.reduce((sum, own) => sum + own, 0),
    min: Math.min(...values),
    max: Math.max(...values),
  }[aggregate];
  return value === undefined ? undefined : { value, note: `over ${counted(points.length, bucket)}` };
}

const isSound = (state: string): boolean => state === 'published' || state === 'outdated';

/** The partitions whose rows are not what they should be, here or in what holds this product up. */
async function fetchGaps(api: RegistryApi, product: ProductDetail, since: string): Promise<ChartProps['gaps']> {
  const own = majorReference(product.name, product.version);
  const references = [...product.blocked_by, ...(Object.keys(product.partition_states).every(isSound) ? [] : [own])];
  const gaps = new Map<string, string>();
  for (const reference of references) {
    const partitions = await api.get<ProductPartition[]>(`${apiPathOf(reference)}/partitions`, { limit: mostBuckets });
    for (const { key, state } of partitions) {
      // Hours are charted in UTC, and an hour's key is in the product's own zone.
      const isPlaced = /^\d{4}/.test(key) && (!key.includes('T') || product.schedule.timezone === 'UTC');
      const at = key + '0000-01-01T00:00:00Z'.slice(key.length);
      if (isPlaced && at >= since && !isSound(state))
        gaps.set(at, `${key} ${formatName(state).toLowerCase()}${reference === own ? '' : ' upstream'}`);
    }
  }
  return [...gaps].map(([at, label]) => ({ at, label }));
}

/** Read with the visitor's own token, so a masked measure has no chart. */
export async function measureCharts(api: RegistryApi, product: ProductDetail, chosen = 'sum'): Promise<Child> {
  if (!product.visualization || product.row_count === null || product.state === 'retired') return null;
  const { title, bucket, measures, refresh_seconds } = product.visualization;
  const nothing = (why: string): Child => (
    <Card title={formatName(title)}>
      <Empty title="Nothing to chart">{why}</Empty>
    </Card>
  );
  if (!bucket) return nothing('Charts need a date or timestamp column.');
  const path = `${apiPathOf(majorReference(product.name, product.version))}/timeseries`;
  let reply: { data: Bucket[]; meta: { masked: string[] } };
  try {
    reply = await api.get(path, { bucket, aggregate: chosen, last: mostBuckets });
  } catch (error) {
    if (error instanceof TrothError) return nothing(describeError(error));
    throw error;
  }
  if (reply.data.length === 0) return nothing('No row has a time.');
  const pointsOf = (measure: string): ChartPoint[] =>
    reply.data.flatMap(({ _bucket, [measure]: value }) =>
      typeof value === 'number' ? [{ at: labelTime(_bucket, bucket, product.schedule.timezone), value }] : [],
    );
  const [first] = pointsOf('_rows');
  const gaps = await fetchGaps(api, product, first && reply.data.length === mostBuckets ? first.at : '');
  const masked = measures.filter((name) => reply.meta.masked.includes(name));
  const notes = [
    `By ${bucket}`,
    refresh_seconds && `refreshed every ${formatDuration(refresh_seconds * 1000)}`,
    masked.length > 0 && `masked for you: ${masked.join(', ')}`,
  ];
  return (
    <>
      <div class="heading">
        <div>
          <h2 class="large">{formatName(title)}</h2>
          <small>{notes.filter(Boolean).join(' · ')}</small>
        </div>
        {measures.length > masked.length && (
          <nav class="switch" aria-label="Aggregate">
            {Object.entries(aggregates).map(([name, label]) => (
              <a href={`?aggregate=${name}`} aria-current={name === chosen ? 'true' : undefined}>
                {label}
              </a>
            ))}
          </nav>
        )}
      </div>
      <div class="charts">
        {(measures.length > masked.length ? measures : ['_rows']).map((measure) => (
          <Chart
            title={formatName(measure)}
            points={pointsOf(measure)}
            daily={bucket !== 'hour'}
            gaps={gaps}
            longestStepMs={(bucketHours[bucket] ?? Number.POSITIVE_INFINITY) * 3_600_000}
            headline={headlineOf(pointsOf(measure), measure === '_rows' ? 'sum' : chosen, bucket)}
          />
        ))}
      </div>
    </>
  );
}
