// The charts of a contract's runs.

import type { FC } from 'hono/jsx';
import type { SeriesPoint } from '../../../registry/health.ts';
import { formatDuration, formatRate } from '../format.ts';
import { runPage } from '../links.ts';
import { Chart, type ChartProps } from './chart.tsx';

const mostNullCharts = 4;

/** Row count, duration, every measure that an anomaly rule watches, and the null rates that have been highest. */
export const RunCharts: FC<{ series: SeriesPoint[] }> = ({ series }) => {
  // Figures from a part of the data and from the whole do not belong on one line.
  const filtered = series.at(-1)?.measures.filtered;
  const runs = series
    .map(({ measures, ...run }) => ({ ...run, ...measures }))
    .filter((run) => run.filtered === filtered);
  type Measured = (typeof runs)[number];
  const chart = (title: string, measure: (run: Measured) => number | null | undefined, key?: string): ChartProps => ({
    title,
    points: runs.flatMap((run) => {
      const value = measure(run);
      const { low, high } = (key === undefined ? undefined : run.bands[key]) ?? {};
      const band = low !== undefined && high !== undefined ? { low, high } : undefined;
      return typeof value === 'number' ? { at: run.validated_at, value, band, href: runPage(run.id) } : [];
    }),
  });

  const watched = new Map(runs.flatMap((run) => Object.entries(run.bands)));
  const countsRows = (key: string): boolean =>
    runs.every((run) => !(key in run.bands) || run.values[key] === (run.row_count ?? undefined));
  const rowKey = [...watched.keys()].find(countsRows);
  const anomalies = [...watched]
    .filter(([key]) => key !== rowKey)
    .map(([key, { name }]) => chart(name, (run) => run.values[key], key));
  const peak = ({ points }: ChartProps): number => Math.max(...points.map((point) => point.value));
  const nullRates = [...new Set(runs.flatMap((run) => Object.keys(run.nullRates)))]
    .map((column) => ({ ...chart(`Null rate of ${column}`, (run) => run.nullRates[column]), format: formatRate }))
    .sort((a, b) => peak(b) - peak(a))
    .filter((own, index) => index === 0 || (index < mostNullCharts && peak(own) > 0));
  const charts = [
    chart('Row count', (run) => run.row_count, rowKey),
    ...anomalies,
    ...nullRates,
    { ...chart('Duration', (run) => run.duration_ms || null), format: formatDuration },
  ];
  return (
    <div class="charts">
      {charts.map((props) => (
        <Chart {...props} />
      ))}
    </div>
  );
};
