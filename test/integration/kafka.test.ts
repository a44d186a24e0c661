import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { type AddressInfo, connect } from 'node:net';
import { join } from 'node:path';
import { createServer } from 'node:tls';
import { Admin } from '@platformatic/kafka';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { pythonReaders } from '../../scripts/python-env.ts';
import { server } from '../../scripts/servers/kafka.ts';
import { Settings } from '../../src/config/settings.ts';
import { readTopic, type TopicRequest } from '../../src/engines/kafka/read-topic.ts';
import { Topic } from '../../src/engines/kafka/topic.ts';
import { runContract } from '../../src/run/run-contract.ts';
import { loopbackCertificate, serve } from '../storage/loopback.ts';
import { contractFor, parquetRows, scratch } from '../storage/request.ts';
import { projectRoot } from '../support/cli.ts';
import { servers, startServers, uniqueName } from '../support/servers.ts';

const { host, port, saslPort, user, password } = servers.kafka;
const run = uniqueName('files');
const codecs = ['none', 'gzip', 'snappy', 'lz4', 'zstd'];

const money = { type: 'record', name: 'Money', namespace: 'shop', fields: [{ name: 'cents', type: 'long' }] };
const order = (...fields: object[]) => ({
  type: 'record',
  name: 'Order',
  fields: [{ name: 'id', type: 'long' }, ...fields],
});
const encodeAvro = (schema: object, record: string) => {
  const script = `import fastavro, json, sys\nfastavro.schemaless_writer(sys.stdout.buffer, json.loads(sys.argv[1]), json.loads(sys.argv[2]))`;
  return execFileSync(join(pythonReaders(), 'python'), ['-c', script, JSON.stringify(schema), record]);
};
const framed = (id: number, bytes: Buffer) => Buffer.concat([Buffer.from([0, 0, 0, 0, id]), bytes]);

beforeAll(() => {
  startServers('kafka');
  const send = (producer: string, topic: string, value: string | Buffer | null, partition = 0) =>
    `send ${producer} ${run}-${topic} ${partition} ${value === null ? null : Buffer.from(value).toString('base64')}`;
  const padded = (id: number, size: number) => JSON.stringify({ id, text: 'x'.repeat(size) });
  const first = encodeAvro(order(), '{"id": 9007199254740993}');
  const second = encodeAvro(order({ name: 'total', type: money }), '{"id": 2, "total": {"cents": 150}}');
  const commands = [
    ...Object.entries({
      json: 3,
      codecs: 5,
      txn: 1,
      bad: 1,
      avro: 1,
      plain: 1,
      empty: 1,
      compacted: 1,
      expiring: 1,
    }).map(([name, count]) => `topic ${run}-${name} ${count}`),
    ...codecs.map((codec) => `producer ${codec} compression.type ${codec} ${run}-codecs`),
    ...['a', 'b'].map((name) => `producer ${name} transactional.id ${run}-${name}`),
    ...['{"id": 9007199254740993}', '{\r\n "id": 2\n}', null].map((value) => send('none', 'json', value)),
    send('none', 'json', framed(7, Buffer.from('{"id": 3}')), 2),
    ...codecs.flatMap((codec, partition) =>
      Array.from({ length: 300 }, (_, id) => send(codec, 'codecs', padded(id, id === 7 ? 100_000 : 200), partition)),
    ),
    ...['{"id": 1}', 'top secret'].map((value) => send('none', 'bad', value)),
    ...[framed(1, first), framed(2, second)].map((value) => send('none', 'avro', value)),
    send('none', 'plain', first),
    ...[
      ['a', 1],
      ['b', 2],
      ['a', 3],
      ['b', null],
      ['c', 4],
    ].map(([key, id]) => `${send('none', 'compacted', id === null ? null : `{"id": ${id}}`)} ${key}`),
    ...Array.from({ length: 20 }, (_, id) => send('none', 'expiring', padded(id, 500_000))),
    // The aborted transaction spans several fetches, and the last one stays open.
    ...['begin a', send('a', 'txn', '{"id": 1}'), 'commit a', 'begin a'],
    ...Array.from({ length: 12 }, () => send('a', 'txn', padded(-1, 500_000))),
    ...['flush a', 'begin b', send('b', 'txn', '{"id": 2}'), 'commit b', 'abort a'],
    ...['begin a', send('a', 'txn', '{"id": -2}'), 'abort a', 'begin a', send('a', 'txn', '{"id": 3}'), 'flush a'],
    ...['begin b', send('b', 'txn', '{"id": -3}'), 'flush b', 'commit a'],
  ];
  const program = join(projectRoot, 'test/integration/fixtures/ProduceMessages.java');
  const java = ['-XX:TieredStopAtLevel=1', '-cp', `${server.install()}/*`, program, `${host}:${port}`];
  execFileSync('java', java, { input: commands.join('\n'), stdio: 'pipe' });
});

function read(topic: string, settings: Record<string, string> = {}, more: Partial<TopicRequest> = {}) {
  const named = Object.entries(settings).map(([name, value]) => [`DATACONTRACT_KAFKA_${name}`, value]);
  const base = {
    options: { host: `${host}:${port}` },
    settings: new Settings(Object.fromEntries(named)),
    trusted: true,
    scratch,
  };
  return readTopic({ ...base, topic: `${run}-${topic}`, ...more });
}
const lines = ({ files }: { files: { path: string }[] }) =>
  files.flatMap(({ path }) => readFileSync(path, 'utf8').trim().split('\n'));

test('committed messages only, up to the first open transaction', async () => {
  await expect
    .poll(async () => lines(await read('txn')).map((line) => JSON.parse(line).id), { timeout: 10_000 })
    .toEqual([1, 2, 3]);
});

test('JSON messages are kept as spelt, the offsets are reported and no group is made', async () => {
  const set = await read('json');
  expect(lines(set)).toEqual(['{"id": 9007199254740993}', '{   "id": 2 }', '{"id": 3}']);
  expect(set.notes).toEqual([
    'Read 3 messages: partition 0 offsets 0 to 2, partition 1 nothing, partition 2 offsets 0 to 0',
    'Left out 1 tombstones, which have no value',
  ]);
  const admin = new Admin({ clientId: 'test', bootstrapBrokers: [`${host}:${port}`] });
  const groups = await admin.listGroups().finally(() => admin.close());
  expect([...groups.keys()].filter((name) => name.startsWith('troth'))).toEqual([]);
});

test("a compacted topic is tested on each key's last value, and loaded whole", async () => {
  const set = await read('compacted');
  expect(lines(set)).toEqual(['{"id": 3}', '{"id": 4}']);
  expect(set.notes).toContain('Left out 2 values of the compacted topic that a later message replaces');
  expect(lines(await read('compacted', { COMPACTED: 'false' }))).toHaveLength(4);
  expect(lines(await read('compacted', {}, { startOffsets: {} }))).toHaveLength(4);
});

test('messages that expire during a test are counted, and during a load are an error', async () => {
  const admin = new Admin({ clientId: 'test', bootstrapBrokers: [`${host}:${port}`] });
  const { fetch } = Topic.prototype;
  const expireBefore = (offset: bigint) =>
    vi.spyOn(Topic.prototype, 'fetch').mockImplementationOnce(async function (this: Topic, ...position) {
      const batches = await fetch.apply(this, position);
      await admin.deleteRecords({ topics: [{ name: `${run}-expiring`, partitions: [{ partition: 0, offset }] }] });
      return batches.slice(0, 1);
    });
  expireBefore(5n);
  const set = await read('expiring');
  expect([lines(set).length, set.notes.at(-1)]).toEqual([
    16,
    '4 offsets expired during the read, and were not checked',
  ]);
  expireBefore(10n);
  await expect(read('expiring', {}, { startOffsets: {} })).rejects.toThrow('OFFSET_OUT_OF_RANGE');
  await admin.close();
});

test('a contract runs against a topic', async () => {
  const contract = (topic: string) =>
    contractFor({ type: 'kafka', host: `${host}:${port}`, format: 'json' }, `${run}-${topic}`);
  const passing = await runContract(contract('json'), { settings: new Settings() });
  expect(passing).toMatchObject({ result: 'passed', datasets: [{ rowCount: 3 }] });
  expect(JSON.stringify(passing)).toContain('partition 0 offsets 0 to 2');
  expect((await runContract(contract('codecs'), { settings: new Settings() })).result).toBe('failed');
});

test('a capped read says so, and another carries on where it stopped', async () => {
  const first = await read('json', { MAX_MESSAGES: '1' });
  expect(first.notes.at(-1)).toContain('3 offsets unread');
  const rest = await read('json', {}, { startOffsets: first.nextOffsets });
  expect([lines(first).length, lines(rest).length]).toEqual([1, 2]);
  expect((await read('json', {}, { startOffsets: rest.nextOffsets })).files).toEqual([]);
  await expect(read('json', {}, { startOffsets: { 0: '9' } })).rejects.toThrow('cannot be continued');
});

test("every codec of Kafka's own producer", async () => {
  const { files } = await read('codecs');
  expect(files.map((file) => lines({ files: [file] }).length)).toEqual(codecs.map(() => 300));
  expect(new Set(files.map(({ size }) => size)).size).toBe(1);
});

test('Avro through a schema registry, with references and a login', async () => {
  const answers: Record<string, object> = {
    '/schemas/ids/1': { schema: JSON.stringify(order()) },
    '/schemas/ids/2': {
      schema: JSON.stringify(order({ name: 'total', type: 'shop.Money' })),
      references: [{ subject: 'money', version: 1 }],
    },
    '/subjects/money/versions/1': { schema: JSON.stringify(money) },
  };
  const url = await serve(({ url = '', headers }, response) => {
    response
      .writeHead(headers.authorization === `Basic ${btoa('reader:registry-password')}` ? 200 : 401)
      .end(JSON.stringify(answers[url]));
  });
  const settings = {
    SCHEMA_REGISTRY_URL: url,
    SCHEMA_REGISTRY_USERNAME: 'reader',
    SCHEMA_REGISTRY_PASSWORD: 'registry-password',
  };
  expect(await parquetRows(await read('avro', settings, { format: 'avro' }))).toEqual([
    { id: '2', total: { cents: '150' } },
    { id: '9007199254740993', total: null },
  ]);
  await expect(read('avro', { SCHEMA_REGISTRY_URL: url }, { format: 'avro' })).rejects.toThrow('HTTP 401');
  await expect(read('plain', settings, { format: 'avro' })).rejects.toThrow('does not start with a schema id');
  await expect(read('avro', {}, { format: 'avro' })).rejects.toThrow('without their schema');
  const options = { host: `${host}:${port}`, avroSchema: order() };
  expect(await parquetRows(await read('plain', {}, { format: 'avro', options }))).toEqual([{ id: '9007199254740993' }]);
});

test.each(['PLAIN', 'SCRAM-SHA-256'])('SASL %s', async (mechanism) => {
  const options = { host: `${host}:${saslPort}` };
  const login = { SASL_USERNAME: user, SASL_PASSWORD: password, SASL_MECHANISM: mechanism, SSLMODE: 'disable' };
  expect(lines(await read('json', login, { options }))).toHaveLength(3);
  await expect(read('json', { ...login, SASL_PASSWORD: 'wrong-one' }, { options })).rejects.toMatchObject({
    code: 'access-denied',
  });
  await expect(read('json', login, { options, trusted: false })).rejects.toMatchObject({ code: 'host-untrusted' });
});

test('SASL over TLS, with the certificate verified', async () => {
  const { cert, key } = loopbackCertificate();
  const int32 = (value: number) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex').toString('latin1');
  // It ends TLS in front of the broker, and puts its own port where the broker advertises one.
  const proxy = createServer({ cert: readFileSync(cert), key: readFileSync(key) }, (client) => {
    const broker = connect(saslPort, host).setEncoding('latin1');
    broker.on('data', (bytes: string) =>
      client.write(bytes.split(host + int32(saslPort)).join(host + int32(tlsPort)), 'latin1'),
    );
    client
      .on('error', () => {})
      .on('close', () => broker.destroy())
      .pipe(broker.on('error', () => {}));
  });
  await new Promise<void>((resolve) => proxy.listen(0, host, resolve));
  onTestFinished(() => void proxy.close());
  const tlsPort = (proxy.address() as AddressInfo).port;
  const login = { SASL_USERNAME: user, SASL_PASSWORD: password, HOST: `${host}:${tlsPort}` };
  expect(lines(await read('json', { ...login, SSLROOTCERT: cert }))).toHaveLength(3);
  await expect(read('json', login)).rejects.toThrow('self-signed certificate');
});

test('a password is not sent in the clear unless TLS is switched off', async () => {
  const login = { SASL_USERNAME: user, SASL_PASSWORD: password, TIMEOUT: '1' };
  await expect(read('json', login, { options: { host: `${host}:${saslPort}` } })).rejects.toThrow(
    'Cannot read kafka://',
  );
});

test('what cannot be read is an error that names the place', async () => {
  await expect(read('bad')).rejects.toThrow(
    /offset 1 of kafka:.*partition-0 cannot be read as JSON: it is not a JSON object$/,
  );
  await expect(read('absent')).rejects.toThrow('There is no topic');
  await expect(read('empty')).rejects.toThrow('holds no messages');
});
