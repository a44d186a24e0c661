// Hive and Impala, for which Spark's Thrift server stands in: it speaks their protocol, and took its SQL from Hive.

import { connectThrift, usualThriftOptions } from '../../../src/engines/common/thrift.ts';
import type { EngineSpelling } from '../../engines/test-engine.ts';
import { servers, startServers, uniqueName } from '../../support/servers.ts';
import { inNewSchema, livePlace, prefixed, settingsOf, spark } from './spellings.ts';

export function hiveLike(type: 'hive' | 'impala'): EngineSpelling {
  const live = livePlace(type);
  return {
    ...spark,
    name: type === 'hive' ? 'Hive' : 'Impala',
    types: { ...spark.types, looseText: 'STRING', timestamp: 'TIMESTAMP' },
    storage: live ? 'STORED AS PARQUET' : 'USING parquet',
    endless: live ? undefined : spark.endless,
    json: undefined,
    lacks: {
      'declared keys': 'Troth reads none',
      'nested values': 'Troth refuses rules on them',
      'times as text': 'Troth refuses to read them',
      'time zones': 'A TIMESTAMP has none',
      'wide tables': "Spark's own run has it",
    },
    async open() {
      if (!live) startServers('spark');
      const place = live ?? {
        server: { type, ...servers.spark },
        env: prefixed('impala', { USE_SSL: 'false', AUTH_MECHANISM: 'PLAIN' }),
      };
      const [settings, database] = [settingsOf(place), uniqueName('troth')];
      const connection = await connectThrift(settings, { ...usualThriftOptions(settings), product: type });
      const engine = await inNewSchema(place, database, connection, [`USE ${database}`]);
      return { ...engine, server: { ...place.server, database } };
    },
  };
}
