// A line over time, drawn on the server.

import { hash } from 'node:crypto';
import type { FC } from 'hono/jsx';
import { formatDay, formatEstimate, formatInstant, formatNumber } from '../format.ts';
import { formatTick, ticksOf } from './chart-axis.ts';

export interface ChartPoint {
  at: string;
  value: number;
  /** The range that was expected of this point. */
  band?: { low: number; high: number } | undefined;
  href?: string | undefined;
}

export interface ChartProps {
  title: string;
  /** Oldest first. */
  points: ChartPoint[];
  format?: (value: number) => string;
  /** The points stand for days or longer periods, so their times are not shown. */
  daily?: boolean;
  /** The line breaks between points that are further apart. */
  longestStepMs?: number | undefined;
  /** Times whose data is missing or out of date. */
  gaps?: { at: string; label: string }[];
  /** The figure beside the title. The latest point unless set. */
  headline?: { value: number; note: string } | undefined;
}

const dayMs = 86_400_000;

const isOutside = ({ value, band }: ChartPoint): boolean =>
  band !== undefined && (value < band.low || value > band.high);

function segmentsOf(points: ChartPoint[], longestStepMs: number): ChartPoint[][] {
  const segments: ChartPoint[][] = [];
  for (const point of points) {
    const before = segments.at(-1)?.at(-1);
    if (before && Date.parse(point.at) - Date.parse(before.at) <= longestStepMs) segments.at(-1)?.push(point);
    else segments.push([point]);
  }
  return segments;
}

/** Positions are percentages, so it fits any width with no script and its text never scales. */
export const Chart: FC<ChartProps> = ({ title, points, format, daily, longestStepMs, gaps = [], headline }) => {
  const last = points.at(-1);
  if (!last) return null;
  const [show, tick] = [format ?? formatNumber, format ?? formatTick];
  const isWhole = points.every(({ value }) => Number.isInteger(value));
  const floor = points.every(({ value }) => value >= 0) ? 0 : Number.NEGATIVE_INFINITY;
  const bandOf = ({ band }: ChartPoint): number[] =>
    (band ? (isWhole ? [Math.ceil(band.low), Math.floor(band.high)] : [band.low, band.high]) : []).map((end) =>
      Math.max(end, floor),
    );
  const ticks = ticksOf(
    points.flatMap((point) => [point.value, ...bandOf(point)]),
    isWhole,
    tick,
  );
  const [low, , high] = ticks;
  const times = [...points, ...gaps].map(({ at }) => Date.parse(at));
  const [start, end] = [Math.min(...times), Math.max(...times)];
  const x = ({ at }: { at: string }): number => (end === start ? 50 : ((Date.parse(at) - start) / (end - start)) * 100);
  const y = (value: number): number => 100 - ((value - low) / (high - low)) * 100;
  const percent = (share: number): string => `${share.toFixed(2)}%`;
  const corner = (point: ChartPoint, value = point.value): string => `${x(point).toFixed(2)},${y(value).toFixed(2)}`;
  const edge = (side: number): string[] => points.flatMap((own) => (own.band ? corner(own, bandOf(own)[side]) : []));
  const band = [...edge(1), ...edge(0).reverse()].join(' ');
  const segments = segmentsOf(points, longestStepMs ?? Number.POSITIVE_INFINITY);

  function timeLabel(time: number): string {
    const at = new Date(time).toISOString();
    if (end - start < 2 * dayMs && !daily) return `${formatDay(at)} ${at.slice(11, 16)}`;
    return end - start > 300 * dayMs ? at.slice(0, 10) : formatDay(at);
  }
  function describe(point: ChartPoint): string {
    const expected = bandOf(point).map(format ?? (isWhole ? formatNumber : formatEstimate));
    const when = daily ? point.at.slice(0, 10) : formatInstant(point.at);
    return `${when}: ${show(point.value)}${point.band ? `, expected ${expected.join(' to ')}` : ''}`;
  }
  function dotOf(point: ChartPoint): string | undefined {
    if (isOutside(point)) return 'outlier';
    return point === last || segments.some((own) => own.length === 1 && own[0] === point) ? 'latest' : undefined;
  }

  // Each point owns the strip that is nearer to it than to its neighbours, so no two can take the same tap.
  const marks = points.map((point, index) => {
    const [before, after] = [points[index - 1], points[index + 1]];
    const [left, right] = [before ? (x(before) + x(point)) / 2 : -2, after ? (x(point) + x(after)) / 2 : 102];
    return (
      <a
        class="point"
        href={point.href}
        tabindex={0}
        role={point.href ? undefined : 'img'}
        aria-label={describe(point)}
      >
        <rect x={percent(left)} width={percent(right - left)} y="-4%" height="108%" />
        <circle class={dotOf(point)} cx={percent(x(point))} cy={percent(y(point.value))} r="3.5" />
        <text x="100%" y="-7">
          {describe(point)}
        </text>
      </a>
    );
  });
  const endId = `after-${hash('sha1', title).slice(0, 8)}`;
  return (
    <figure class="card chart">
      <figcaption>
        <span class="muted">{title}</span>
        <span class="headline">
          <strong class={!headline && isOutside(last) ? 'bad' : undefined}>{show((headline ?? last).value)}</strong>{' '}
          <span class="muted">{headline?.note ?? `on ${timeLabel(Date.parse(last.at))}`}</span>
        </span>
      </figcaption>
      <div class="y-axis" aria-hidden="true">
        {ticks.toReversed().map((value) => (
          <span>{tick(value)}</span>
        ))}
      </div>
      <a class="skip" href={`#${endId}`}>
        Skip the points of {title}
      </a>
      <svg class="plot" aria-label={`${title}, newest first`}>
        <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
          <path class="grid" d="M0 0H100M0 50H100M0 100H100" />
          {band && <polygon class="band" points={band} />}
          {gaps.map((gap) => (
            <path class="gap" d={`M${x(gap).toFixed(2)} 0V100`} />
          ))}
          {segments.map((segment) => (
            <polyline class="line" points={segment.map((point) => corner(point)).join(' ')} />
          ))}
        </svg>
        {marks.toReversed()}
      </svg>
      <div class="x-axis" id={endId}>
        <span>{timeLabel(start)}</span>
        {band && <span class="legend">expected</span>}
        {gaps.length > 0 && <span class="gaps">{gaps.length > 1 ? `${gaps.length} gaps` : gaps[0]?.label}</span>}
        <span>{timeLabel(end)}</span>
      </div>
    </figure>
  );
};
