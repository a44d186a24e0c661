import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { noTelemetry, pythonEnv } from '../../scripts/python-env.ts';
import { id } from '../products/kit.ts';
import { manual, production } from '../scheduler/kit.ts';
import { cleanEnv, folderWith } from '../support/cli.ts';
import { runAt } from '../support/registry.ts';

/** Without these, nearly every request would name nothing and end at a 404. */
const config = (spareToken: string) => `
[dictionaries]
names = { values = ["sales", "sales@1"] }
ids = { values = [1, 2] }
versions = { values = ["1.0.0"] }
keys = { values = ["1"] }
times = { values = ["2026-05-01", "0000-01-01T00:00:00+14:00", "9999-12-31 23:59:59.999999-12:00"] }
buckets = { values = ["day", "99999y", "1s"] }
queries = { values = ["FROM sales"] }

[parameters]
"path.name" = { dictionary = "names", probability = 0.8 }
"path.id" = { dictionary = "ids", probability = 0.5 }
"path.version" = { dictionary = "versions", probability = 0.5 }
"path.key" = { dictionary = "keys", probability = 0.5 }
"body.timestampStart" = { dictionary = "times", probability = 0.9 }
"body.timestampEnd" = { dictionary = "times", probability = 0.9 }
"body.validated_at" = { dictionary = "times", probability = 0.9 }
"query.bucket" = { dictionary = "buckets", probability = 0.8 }
"body.sql" = { dictionary = "queries", probability = 0.7 }

# An incident's id is text, as it may be a key.
[[operations]]
include-path-regex = "^/api/incidents/"
parameters = { "path.id" = "INC-1" }

# Or it would revoke its own.
[[operations]]
include-name = "DELETE /api/tokens/{id}"
parameters = { "path.id" = "${spareToken}" }
`;

const checks = [
  'not_a_server_error',
  'status_code_conformance',
  'content_type_conformance',
  'response_headers_conformance',
  'response_schema_conformance',
  'negative_data_rejection',
  'unsupported_method',
];

/** `TROTH_FUZZ_EXAMPLES=200` searches further, with a new seed and the slower phases, on the store in `TROTH_FUZZ_STORE`. */
const { TROTH_FUZZ_EXAMPLES: examples, TROTH_FUZZ_STORE: store } = process.env;
const depth = examples
  ? { phases: 'coverage,fuzzing,stateful', 'max-examples': examples }
  : { phases: 'fuzzing', 'max-examples': 6, seed: 1 };

test('Schemathesis finds no server error, and no reply that departs from the OpenAPI document', async () => {
  const program = join(pythonEnv('schemathesis', ['schemathesis==4.32.5']), 'schemathesis');
  const server = await production('2026-05-01T12:00:00Z', store ? { DATABASE_URL: store } : {});
  onTestFinished(() => server.close());
  const acme = await server.tenant('acme');
  await acme.deploy({
    sales: {
      schema: [id, { name: 'day', type: 'date' }, { name: 'total', type: 'decimal(9,2)', role: 'measure' }],
      sql: "SELECT 1 AS id, DATE '2026-05-01' AS day, 1.5 AS total",
      endpoints: [
        { type: 'lookup', config: { history_mode: 'type_2', tracked_columns: ['total'] } },
        { type: 'realtime' },
        { type: 'timeseries' },
      ],
      compute: manual,
    },
  });
  await acme.run('sales');
  await acme.record(runAt('sales', 0, 'failed'));
  await acme.grant({ runs: 0 });
  const { body: spare } = await acme.send('POST', '/api/tokens', { role: 'viewer' });

  const options = {
    header: `Authorization: Bearer ${acme.token}`,
    checks: checks.join(),
    'generation-database': 'none',
    ...depth,
  };
  const args = [
    'run',
    `${server.url}/openapi.json`,
    ...Object.entries(options).map(([name, value]) => `--${name}=${value}`),
  ];
  const place = { cwd: folderWith({ 'schemathesis.toml': config(spare.id) }), env: { ...cleanEnv, ...noTelemetry } };
  const [error, output] = await new Promise<[unknown, string]>((end) =>
    execFile(program, args, place, (error, stdout, stderr) => end([error, stdout + stderr])),
  );
  if (examples) console.log(output);
  expect(Boolean(error), output).toBe(false);
  expect(Number(/Tested: (\d+)/.exec(output)[1])).toBeGreaterThan(40);
  expect((await acme.get('/api/me')).status).toBe(200);
});
