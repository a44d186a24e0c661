import { join } from 'node:path';
import { expect, it } from 'vitest';
import { describeEngine } from '../../../test/engines/behaviour.ts';
import { spark } from '../../../test/integration/engines/spellings.ts';
import { ofFrames, openHost } from './behaviour-host.ts';
import { packageFolder } from './environment.ts';

let host: ReturnType<typeof openHost>;

async function open() {
  host = openHost('spark');
  return host;
}

describeEngine({ ...spark, ...ofFrames, name: 'PySpark', open }, () => {
  // In the same process, since a session takes long to start.
  it("splits, judges midnight and reads the session's tables", async () => {
    expect(await host.ask('pytest', join(packageFolder, 'tests/on_spark.py')), host.output()).toBe(0);
  });
});
