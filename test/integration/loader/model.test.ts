import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { queryWarehouse, seeded } from '../../pipelines/support.ts';
import { connector, id, Site } from '../../products/kit.ts';
import { projectRoot } from '../../support/cli.ts';
import { startServers } from '../../support/servers.ts';
import { database } from './support.ts';

beforeAll(() => startServers('postgres'));

const seeds = (process.env.TROTH_MODEL_SEEDS ?? '1').split(',').map(Number);
const rounds = Number(process.env.TROTH_MODEL_ROUNDS ?? 5);

/** The sources, with random changes to them, and the rows that each strategy promises for them. */
class Sources {
  /** The column that holds `v`, which is renamed now and then. */
  column = 'v';
  fileRows = [];
  #files = [];
  #next = 0;
  #slow;
  #unfinished;

  constructor(db, folder, random) {
    Object.assign(this, { db, folder, random });
    mkdirSync(folder);
    this.addFile();
  }

  pick = (count) => Math.floor(this.random() * count);
  someKey = () => `(SELECT id FROM t ORDER BY md5(id || '${this.pick(99)}') LIMIT 1)`;

  #line() {
    const row =
      this.pick(4) === 0 && this.fileRows.length > 0 ? this.fileRows[0] : `${this.pick(50)},${100 + this.#next++}`;
    this.fileRows.push(row);
    return `${row}\n`;
  }

  #finishLine() {
    if (!this.#unfinished) return;
    appendFileSync(join(this.folder, this.#files[0]), '7\n');
    this.fileRows[this.fileRows.indexOf(this.#unfinished)] += '7';
    this.#unfinished = undefined;
  }

  addFile() {
    const [name, own] = [`f${this.#next}.csv`, `${this.pick(50)},${100 + this.#next++}`];
    this.#files.push(name);
    this.fileRows.push(own);
    appendFileSync(join(this.folder, name), `id,v\n${own}\n${this.#line()}`);
  }

  async #commitSlow() {
    await this.#slow?.query('COMMIT');
    this.#slow = undefined;
  }

  #insert(client) {
    const key = this.#next++;
    return client.query(
      `INSERT INTO t (id, ${this.column}, body) VALUES (${key}, ${this.pick(9)}, repeat('${key}', 5000)); INSERT INTO log VALUES (${key}, 0)`,
    );
  }

  changes = [
    () => this.#insert(this.db),
    () => this.#insert(this.db),
    () => this.db.query(`UPDATE t SET ${this.column} = ${this.#next++}, u = now() WHERE id = ${this.someKey()}`),
    () => this.db.query(`UPDATE t SET gone = NOT gone, u = now() WHERE id = ${this.someKey()}`),
    // A cursor learns of a delete by its marker only, so rows leave the table once a run has seen the marker.
    () => this.db.query('DELETE FROM t WHERE gone AND u < (SELECT at FROM last_sync)'),
    () => this.db.query(`INSERT INTO t (id, u) VALUES (${this.#next++}, '2999-01-01')`),
    async () => {
      if (this.#slow) return this.#commitSlow();
      this.#slow = await this.db.connect();
      await this.#slow.query('BEGIN');
      await this.#insert(this.#slow);
    },
    async () => {
      await this.#commitSlow();
      const name = `v${this.#next++}`;
      await this.db.query(`ALTER TABLE t RENAME ${this.column} TO ${name}; ALTER TABLE log ADD ${name} int DEFAULT 1`);
      this.column = name;
    },
    () => this.addFile(),
    () => {
      this.#finishLine();
      appendFileSync(join(this.folder, this.#files[this.pick(this.#files.length)]), this.#line());
    },
    () => {
      this.#finishLine();
      this.#unfinished = `${this.pick(50)},${100 + this.#next++}`;
      this.fileRows.push(this.#unfinished);
      appendFileSync(join(this.folder, this.#files[0]), this.#unfinished);
    },
    () => {
      const [index, name] = [this.pick(this.#files.length), `r${this.#next++}.csv`];
      renameSync(join(this.folder, this.#files[index]), join(this.folder, name));
      this.#files[index] = name;
    },
  ];

  async change(count) {
    const column = this.column;
    for (let left = count; left > 0; left--) await this.changes[this.pick(this.changes.length)]();
    // A new column starts a slot afresh, which waits for every open transaction.
    if (this.column !== column) await this.#commitSlow();
  }

  async promised() {
    const rows = (query) => this.db.lines(query).then((lines) => lines.sort());
    return {
      captured: await rows(`SELECT id, ${this.column} + length(body) FROM t`),
      merged: await rows(`SELECT id, ${this.column} + length(body) FROM t WHERE NOT gone`),
      appended: await rows('SELECT id, v FROM log'),
      filed: this.fileRows.toSorted(),
    };
  }

  settle = () => this.#commitSlow();
}

async function troth(site, args, killAfterMs) {
  const env = { PATH: process.env.PATH, TMPDIR: site.folder, TROTH_HOME: site.settings.home };
  const child = spawn(process.execPath, [join(projectRoot, 'dist/cli/main.cjs'), ...args], { cwd: site.folder, env });
  const timer = killAfterMs && setTimeout(() => child.kill('SIGKILL'), killAfterMs);
  const [output, errors, [code]] = await Promise.all([
    child.stdout.toArray(),
    child.stderr.toArray(),
    once(child, 'close'),
  ]);
  clearTimeout(timer);
  return { code, text: [...errors, ...output].join('') };
}

test.each(seeds)(
  'seed %i: after every run that succeeds, each destination has what its strategy promises',
  { timeout: 3_600_000 },
  async (seed) => {
    const random = seeded(seed * 7919);
    const db =
      await database(`CREATE TABLE t (id int PRIMARY KEY, v int, body text, gone boolean DEFAULT false, u timestamptz DEFAULT now());
    ALTER TABLE t ALTER body SET STORAGE EXTERNAL; CREATE TABLE log (id int, v int, u timestamptz DEFAULT now());
    CREATE TABLE last_sync AS SELECT now() AS at; INSERT INTO t VALUES (-1, 0, ''); INSERT INTO log VALUES (-1, 0)`);
    const [target, site] = [await database(), new Site()];
    const sources = new Sources(db, join(site.folder, 'in'), random);
    const valuesOf = (name) =>
      ({ captured: `${sources.column} + length(body)`, merged: `${sources.column} + length(body)` })[name] ?? 'v';
    const merging = { primary_key: 'id', hard_delete: 'gone' };

    const tables = [
      { name: 'captured', table: 't', incremental: { mode: 'cdc' } },
      { name: 'merged', table: 't', incremental: { cursor_field: 'u' }, load_hints: merging },
      { name: 'appended', table: 'log', incremental: { cursor_field: 'u' } },
    ];
    const pipelines = {
      tables: { kind: 'postgres', ...db.config, resources: tables },
      files: { kind: 'file', resources: [{ name: 'filed', path: 'in/*.csv', incremental: { cursor_field: 'id' } }] },
    };
    const warehouses = [
      [{ path: 'w.duckdb' }, async (sql) => (await queryWarehouse(join(site.folder, 'w.duckdb'), sql))[0].map(String)],
      [{ kind: 'postgres', url: target.url }, target.lines],
    ];
    const runs = warehouses.flatMap(([warehouse, lines], index) =>
      Object.entries(pipelines).map(([name, source]) => ({
        args: [
          'run',
          '--config',
          site.write(`${name}${index}.yml`, JSON.stringify({ source, warehouse, storage: { retention_days: 0 } })),
        ],
        names: source.resources.map((resource) => resource.name),
        read: (table) => lines(`SELECT id, ${valuesOf(table)} FROM bronze.${table}`),
      })),
    );
    const names = ['captured', 'merged', 'appended', 'filed'];
    runs.push({
      args: ['run', 'whole'],
      names,
      read: async (name) => (await site.values(`SELECT n, v FROM whole WHERE input = '${name}'`)).map(String),
    });

    let [deployed, version] = [undefined, 0];
    const deploy = async () => {
      if (deployed === sources.column) return;
      deployed = sources.column;
      const integers = (...list) => list.map((name) => ({ name, type: 'integer' }));
      const input = (name, ref, ingestion_strategy, ingestion_config, columns) =>
        connector(ref, { id: name, ingestion_strategy, ingestion_config, columns });
      const wide = [...integers('id', deployed), { name: 'body', type: 'string' }];
      const inputs = [
        input('captured', 'db', 'cdc', { table: 't' }, wide),
        input('merged', 'db', 'incremental', { table: 't', cursor_field: 'u', load_hints: merging }, wide),
        input('appended', 'db', 'incremental', { table: 'log', cursor_field: 'u' }, integers('id', 'v')),
        input('filed', 'in', 'incremental', { cursor_field: 'id' }, integers('id', 'v')),
      ];
      const union = names
        .map((name) => `SELECT '${name}' AS input, id AS n, ${valuesOf(name)} AS v FROM ${name}`)
        .join(' UNION ALL ');
      const schema = [id, { name: 'input', type: 'string' }, ...integers('n', 'v')];
      site.put('whole', {
        inputs,
        schema,
        sql: `SELECT row_number() OVER () AS id, * FROM (${union})`,
        metadata: { version: `1.0.${version++}` },
      });
      await site.deploy('whole');
    };
    await site.connect('db', 'postgres', db.config);
    await site.connect('in', 'file', { path: sources.folder });

    for (let round = 0; round < rounds; round++) {
      if (round > 0) await sources.change(8);
      if (round === rounds - 1) await sources.settle();
      await deploy();
      const promised = await sources.promised();
      for (const run of runs) {
        const [isKilled, share] = [random() < 0.5, 0.55 + random() * 0.45];
        if (isKilled && run.tookMs) await troth(site, run.args, run.tookMs * share);
        const started = Date.now();
        const { code, text } = await troth(site, run.args);
        run.tookMs = Date.now() - started;
        expect(code, text).toBe(0);
        for (const name of run.names) {
          expect((await run.read(name)).sort(), `round ${round}, ${run.args.at(-1)}, ${name}\n${text}`).toEqual(
            promised[name],
          );
        }
      }
      await db.query('UPDATE last_sync SET at = now()');
    }
  },
);

test('concurrent runs of different partitions all publish', async () => {
  const days = [1, 2, 3, 4, 5, 6].map((n) => `2020-01-0${n}`);
  const db = await database(
    `CREATE TABLE t AS SELECT n AS id, DATE '2019-12-31' + n AS day FROM generate_series(1, 6) AS n`,
  );
  const input = connector('db', {
    ingestion_strategy: 'incremental',
    ingestion_config: { table: 't', cursor_field: 'id', primary_key: 'id' },
  });
  const output = { partitioning: [{ field: 'day', granularity: 'day' }] };
  const site = new Site({
    days: {
      inputs: [input],
      schema: [id, { name: 'day', type: 'date' }],
      output,
      sql: "FROM raw WHERE day = '{{ partition_key }}'",
    },
  });
  await site.connect('db', 'postgres', db.config);
  await site.deploy('days');
  const inTurn = async (partition) => {
    for (let left = rounds; left > 3; left--) {
      const { code, text } = await troth(site, ['run', 'days', '--partition', partition]);
      expect(code, text).toBe(0);
    }
  };
  await Promise.all(days.map(inTurn));
  expect(await site.values('SELECT count(*) FROM days')).toEqual([[6]]);
});
