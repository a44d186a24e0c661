import { connectAthena } from '../../../src/engines/athena/connect.ts';
import { connectTrino } from '../../../src/engines/trino/connect.ts';
import { uniqueName } from '../../support/servers.ts';
import { startAthenaFront } from '../engines/athena-front.ts';
import { describeParsedEngine } from '../engines/parsed-behaviour.ts';
import { inNewSchema, livePlace, prefixed, settingsOf, trino } from '../engines/spellings.ts';

const live = livePlace('athena');

describeParsedEngine('trino', {
  ...trino,
  name: 'Athena',
  lacks: { ...trino.lacks, 'wide tables': "Trino's own run has it" },
  async open() {
    const schema = uniqueName('troth');
    if (live) return inNewSchema(live, schema, await connectAthena(settingsOf(live), 'awsdatacatalog', schema), []);
    const engine = await trino.open();
    const front = await startAthenaFront(connectTrino(settingsOf(engine), 'memory', String(engine.server.schema)));
    return {
      ...engine,
      server: { type: 'athena', regionName: 'eu-west-1', catalog: 'memory', schema: engine.server.schema },
      env: prefixed('athena', { ENDPOINT_URL: front.url, ACCESS_KEY_ID: 'testkey', SECRET_ACCESS_KEY: 'testsecret' }),
      close: () => engine.close().then(front.close),
    };
  },
});
