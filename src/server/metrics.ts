// Prometheus metrics.

import { defaultTenant } from '../store/open-store.ts';

export type Labels = Record<string, string | number>;

export interface Family {
  name: string;
  type: 'counter' | 'gauge' | 'histogram';
  help: string;
  samples: { suffix?: string; labels?: Labels; value: number }[];
}

interface Timed {
  labels: Labels;
  buckets: number[];
  seconds: number;
}

const bucketBounds = [0.005, 0.025, 0.1, 0.5, 2.5, Number.POSITIVE_INFINITY];

/** Request timings, kept by tenant so that no tenant learns of another. */
export class Metrics {
  readonly #requests = new Map<string, Timed>();

  observe(labels: { tenant: string; method: string; route: string; status: number }, seconds: number): void {
    const key = `${labels.tenant} ${labels.method} ${labels.route} ${labels.status}`;
    const timed = this.#requests.get(key) ?? { labels, buckets: bucketBounds.map(() => 0), seconds: 0 };
    this.#requests.set(key, timed);
    timed.seconds += seconds;
    timed.buckets = timed.buckets.map((count, index) => count + Number(seconds <= (bucketBounds[index] ?? 0)));
  }

  /** The default tenant is the operator's, and also sees requests that had no valid token and the process itself. */
  visibleTo(tenant: string): Family[] {
    const isOperator = tenant === defaultTenant;
    const own = [...this.#requests.values()].filter(
      ({ labels }) => labels.tenant === tenant || (isOperator && !labels.tenant),
    );
    const requests: Family = {
      name: 'troth_http_request_duration_seconds',
      type: 'histogram',
      help: 'Time taken to answer requests',
      samples: own.flatMap(({ labels, buckets, seconds }) => [
        ...buckets.map((value, index) => ({
          suffix: '_bucket',
          labels: { ...labels, le: String(bucketBounds[index]).replace('Infinity', '+Inf') },
          value,
        })),
        { suffix: '_sum', labels, value: seconds },
        { suffix: '_count', labels, value: buckets.at(-1) ?? 0 },
      ]),
    };
    return isOperator ? [requests, ...processFamilies()] : [requests];
  }
}

function processFamilies(): Family[] {
  const { user, system } = process.cpuUsage();
  const { rss, heapUsed } = process.memoryUsage();
  return [
    {
      name: 'process_cpu_seconds_total',
      type: 'counter',
      help: 'CPU time used',
      samples: [{ value: (user + system) / 1e6 }],
    },
    {
      name: 'process_resident_memory_bytes',
      type: 'gauge',
      help: 'Memory in use',
      samples: [{ value: rss }],
    },
    {
      name: 'nodejs_heap_size_used_bytes',
      type: 'gauge',
      help: 'The part of it that JavaScript objects take',
      samples: [{ value: heapUsed }],
    },
  ];
}

/** Prometheus's text format. */
export function formatMetrics(families: Family[]): string {
  const quote = (value: string | number): string =>
    `"${String(value).replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  const lines = families.flatMap(({ name, type, help, samples }) => [
    `# HELP ${name} ${help}`,
    `# TYPE ${name} ${type}`,
    ...samples.map(({ suffix = '', labels = {}, value }) => {
      const pairs = Object.entries(labels).map(([label, text]) => `${label}=${quote(text)}`);
      return `${name}${suffix}${pairs.length > 0 ? `{${pairs.join(',')}}` : ''} ${value}`;
    }),
  ]);
  return `${lines.join('\n')}\n`;
}
