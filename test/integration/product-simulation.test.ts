// Random graphs of products on a real server, against a model that computes each table from nothing.
import { expect, test } from 'vitest';
import { connector, type Spec, upstream } from '../products/kit.ts';
import { eventually, production } from '../scheduler/kit.ts';

const seeds = (process.env.SIMULATION_SEEDS ?? '1,2').split(',').map(Number);
const dayMs = 86_400_000;
const start = Date.parse('2026-05-01');
const dayKey = (index: number) => new Date(start + index * dayMs).toISOString().slice(0, 10);

type Totals = Map<string, number>;

interface Node {
  name: string;
  /** A whole table, every partition at once, or a run for each. */
  layout: 'table' | 'partitions' | 'daily';
  schedule: 'cron' | 'event' | 'manual';
  hour: number;
  /** `so-far` sums every day up to its own. */
  inputs: { node: Node; reads: 'same-day' | 'filtered' | 'so-far' }[];
  /** Added to each total, and changed by a deploy. */
  bonus: number;
  source: Totals;
  isBroken: boolean;
}

function randomOf(seed: number) {
  let state = Math.imul(seed, 0x9e3779b1) || 1;
  const below = (limit: number) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) % limit;
  };
  return { below, pick: <Item>(items: readonly Item[]) => items[below(items.length)] };
}

function randomGraph({ below, pick }: ReturnType<typeof randomOf>): Node[] {
  const nodes: Node[] = [];
  for (let index = 0, roots = 1 + below(2); index < 5; index++) {
    const layout = pick(['table', 'partitions', 'daily', 'daily'] as const);
    const above = index < roots ? [] : [...new Set([nodes.at(-1), pick(nodes)])];
    const inputs = above.map((node) => ({
      node,
      reads:
        layout === 'daily'
          ? pick(['filtered', 'so-far', node.layout === 'table' ? 'filtered' : 'same-day'] as const)
          : ('filtered' as const),
    }));
    const schedule = index < roots ? 'cron' : pick(['cron', 'cron', 'event', 'event', 'manual'] as const);
    nodes.push({
      name: `p${index}`,
      layout,
      schedule,
      hour: 1 + below(2),
      inputs,
      bonus: 0,
      source: new Map(),
      isBroken: false,
    });
  }
  return nodes;
}

function specOf({ name, layout, schedule, hour, inputs, bonus }: Node): Spec {
  const key = "DATE '{{ partition_key }}'";
  const select = (table: string, reads: string) =>
    layout !== 'daily'
      ? `SELECT day::DATE AS day, total::BIGINT AS total FROM ${table}`
      : `SELECT ${key} AS day, total::BIGINT AS total FROM ${table} AS t WHERE t.day::DATE ${reads === 'so-far' ? '<=' : '='} ${key}`;
  const parts =
    inputs.length > 0 ? inputs.map(({ node, reads }) => select(node.name, reads)) : [select('raw', 'filtered')];
  return {
    metadata: { version: `1.0.${bonus}` },
    inputs:
      inputs.length > 0
        ? inputs.map(({ node, reads }) =>
            upstream(node.name, { partition_mapping: reads === 'same-day' ? 'same_day' : 'all' }),
          )
        : [connector(name)],
    schema: [
      { name: 'day', type: 'date', primary_key: true, role: 'identity' },
      { name: 'total', type: 'integer', nullable: false },
    ],
    output: { partitioning: layout === 'table' ? [] : [{ field: 'day' }] },
    compute: {
      schedule: { type: schedule, ...(schedule === 'cron' && { expression: `0 ${hour} * * *` }) },
      retry: { max_attempts: 2, initial_delay: '1m' },
    },
    sql: `SELECT day, sum(total) + ${bonus} AS total FROM (${parts.join(' UNION ALL ')}) GROUP BY day`,
  };
}

/** The node's rows on these days, given its inputs' rows. */
function modelOf(node: Node, days: string[], rowsOf: (input: Node) => Totals): Totals {
  const inputs =
    node.inputs.length > 0
      ? node.inputs.map(({ node: input, reads }) => ({ rows: rowsOf(input), reads }))
      : [{ rows: node.source, reads: 'filtered' }];
  return new Map(
    days.flatMap((day): [string, number][] => {
      const read = inputs.flatMap(({ rows, reads }) =>
        [...rows].filter(([other]) => (reads === 'so-far' ? other <= day : other === day)),
      );
      return read.length > 0 ? [[day, read.reduce((sum, [, total]) => sum + total, node.bonus)]] : [];
    }),
  );
}

test.each(seeds)(
  'seed %i ends as a rebuild from nothing would, and is never healthy over wrong rows',
  async (seed) => {
    const random = randomOf(seed);
    const nodes = randomGraph(random);
    const roots = nodes.filter(({ inputs }) => inputs.length === 0);
    const story = nodes.map(
      (node) =>
        `${node.name} ${node.layout} ${node.schedule} ${node.hour} <- ${node.inputs.map((input) => `${input.node.name} ${input.reads}`)}`,
    );
    let [now, days] = [start + dayMs + 12 * 3_600_000, [dayKey(0)]];
    const server = await production(new Date(now).toISOString(), { TROTH_RUN_SLOTS: '2' });
    const tenant = await server.tenant('acme');
    const db = server.store.tenant('acme');
    const setClock = (time: number) => {
      now = time;
      server.clock.set(new Date(now).toISOString());
    };
    const writeSource = ({ name, source, isBroken }: Node) =>
      tenant.write(
        `${name}.csv`,
        ['day,total', ...[...source].map(([day, total]) => `${day},${isBroken ? '' : total}`), ''].join('\n'),
      );
    const describe = async (node: Node) => (await tenant.get(`/api/v1/products/${node.name}`)).body;

    async function tables(): Promise<Map<Node, Totals>> {
      const sql = nodes
        .map(({ name }, index) => `SELECT ${index} AS node, day::VARCHAR AS day, total FROM ${name}`)
        .join(' UNION ALL ');
      const reply = await tenant.send('POST', '/api/v1/query', { sql: `${sql} ORDER BY day` });
      expect(reply.status, reply.text).toBe(200);
      const rows = reply.body;
      return new Map(
        nodes.map((node, index) => [
          node,
          new Map(rows.filter((row) => row.node === index).map((row) => [row.day, row.total])),
        ]),
      );
    }

    /** Until the queue has been still for several of the scheduler's passes. */
    async function settle(): Promise<void> {
      let [last, quiet] = ['', 0];
      await eventually(async () => {
        const entries = await db.selectFrom('run_queue').select(['id', 'state', 'due_at']).orderBy('id').execute();
        const unfollowed = await db
          .selectFrom('product_runs')
          .select('id')
          .where('status', '=', 'published')
          .where('followed_at', 'is', null)
          .execute();
        const ticks = await db.selectFrom('schedules').select('product').where('next_at', '<=', now).execute();
        const isBusy =
          unfollowed.length + ticks.length > 0 ||
          entries.some(({ state, due_at }) => state === 'running' || (state === 'queued' && due_at <= now));
        quiet = !isBusy && JSON.stringify(entries) === last ? quiet + 1 : 0;
        last = JSON.stringify(entries);
        expect(quiet).toBeGreaterThan(5);
      }, 170_000);
    }

    async function checkHealth(): Promise<void> {
      const mark = () =>
        db.selectFrom('product_runs').select(['id', 'status']).orderBy('id').execute().then(JSON.stringify);
      const before = await mark();
      const [rows, details] = [await tables(), await Promise.all(nodes.map(describe))];
      if (before !== (await mark()) || before.includes('"running"')) return settle().then(checkHealth);
      for (const [index, node] of nodes.entries()) {
        const { health, partitions, version } = details[index];
        if (health !== 'healthy') continue;
        const why = `${node.name} is healthy\n${story.join('\n')}`;
        for (const input of node.inputs) expect(details[nodes.indexOf(input.node)].health, why).toBe('healthy');
        const keys = partitions.map(({ key }) => key).reverse();
        if (node.layout === 'daily') {
          const isAvailable = (day: string) =>
            node.inputs.every(
              (input) =>
                input.reads !== 'same-day' ||
                details[nodes.indexOf(input.node)].partitions.some(({ key }) => key === day),
            );
          expect(keys, why).toEqual(
            expect.arrayContaining(days.filter((day) => day <= keys.at(-1) && isAvailable(day))),
          );
        }
        if (node.inputs.length === 0) continue;
        // Rows that earlier logic built are shown as outdated, and are not compared.
        const isCurrent = details[index].table_versions[0].product_version === version;
        const compared =
          node.layout === 'daily'
            ? partitions
                .filter(({ state }) => state === 'published')
                .map(({ key }) => key)
                .reverse()
            : isCurrent
              ? days
              : [];
        const own = [...rows.get(node)].filter(([day]) => compared.includes(day));
        expect(own, why).toEqual([...modelOf(node, compared, (input) => rows.get(input))]);
      }
    }

    async function nextDay({ withKill = false } = {}): Promise<void> {
      days = [...days, dayKey(days.length)];
      for (const root of roots) {
        root.source.set(days.at(-1), 1 + random.below(100));
        writeSource(root);
      }
      const midnight = start + days.length * dayMs;
      for (const hours of [1, 2, 7, 12]) {
        setClock(midnight + hours * 3_600_000);
        if (withKill && hours <= 2) {
          await new Promise((resume) => setTimeout(resume, 50 + random.below(600)));
          await server.services.workers.close();
        }
        await settle();
        if (hours !== 7) await checkHealth();
      }
    }

    async function changeEarlierDay(root: Node): Promise<void> {
      const day = random.pick(days.slice(0, -1));
      const details = await Promise.all(nodes.filter(({ layout }) => layout !== 'table').map(describe));
      // A day that never reached an input would fail in a rebuild from nothing too.
      const isEverywhere = details.every(({ partitions }) =>
        partitions.some(({ key, written_at }) => key === day && written_at),
      );
      if (isEverywhere && random.below(2) === 0) root.source.delete(day);
      else root.source.set(day, 1000 + random.below(100));
      story.push(`${root.name} has ${root.source.get(day)} for ${day}`);
      writeSource(root);
      await tenant.run(root.name, root.layout === 'daily' ? { partition: day } : {});
      await settle();
      await checkHealth();
    }

    try {
      for (const root of roots) {
        root.source.set(days[0], 1);
        writeSource(root);
        await tenant.connect(root.name, 'file', { path: `${root.name}.csv` });
      }
      await tenant.deploy(Object.fromEntries(nodes.map((node) => [node.name, specOf(node)])));
      for (const { name } of nodes) await tenant.run(name);
      await nextDay();

      const events = ['late', 'failure', 'deploy', 'kill']
        .map((event) => [random.below(100), event] as const)
        .sort(([a], [b]) => a - b);
      for (const [, event] of events) {
        const [root, node] = [random.pick(roots), random.pick(nodes)];
        story.push(`${days.at(-1)}: ${event} (${root.name}, ${node.name})`);
        if (event === 'late') await changeEarlierDay(root);
        else if (event === 'kill') await nextDay({ withKill: true });
        else if (event === 'deploy') {
          node.bonus++;
          await tenant.deploy({ [node.name]: specOf(node) });
        } else {
          root.isBroken = true;
          await nextDay();
          expect((await describe(root)).health).toBe('failing');
          root.isBroken = false;
          writeSource(root);
          await tenant.run(root.name, { stale: true });
          await settle();
          await checkHealth();
        }
      }
      await changeEarlierDay(random.pick(roots));
      await nextDay();

      // Up to here the scheduler has worked alone.
      for (const node of nodes.filter(
        ({ schedule, layout }) => schedule === 'event' || (schedule === 'cron' && layout === 'daily'),
      )) {
        await eventually(async () =>
          expect((await describe(node)).partition_states.stale, `${node.name}\n${story.join('\n')}`).toBeUndefined(),
        );
      }
      for (const node of nodes) {
        if (node.schedule === 'manual') await tenant.run(node.name);
        if (node.inputs.length === 0 && node.layout === 'daily' && node.bonus > 0)
          await tenant.run(node.name, { from: days[0], to: days.at(-1) });
        await settle();
        await tenant.run(node.name, { stale: true });
      }
      await settle();
      const expected = new Map<Node, Totals>();
      for (const node of nodes)
        expected.set(
          node,
          modelOf(node, days, (input) => expected.get(input)),
        );
      const named = (all: Map<Node, Totals>) => [...all].map(([{ name }, rows]) => [name, [...rows]]);
      expect(named(await tables()), story.join('\n')).toEqual(named(expected));
      const healths = (await tenant.get('/api/v1/products')).body.map(
        ({ name, health, reason }) => `${name} ${health} ${reason}`,
      );
      expect(healths, story.join('\n')).toEqual(nodes.map(({ name }) => `${name} healthy null`));
    } finally {
      await server.close();
    }
  },
  900_000,
);
