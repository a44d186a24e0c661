import { servers } from '../../test/support/servers.ts';
import { pythonEnv } from '../python-env.ts';
import { emulator, type TestServer } from '../server-kit.ts';

export const server: TestServer = {
  ...emulator('clickhouse.py', servers.clickhouse),
  install: () => pythonEnv('chdb', ['chdb-core==26.12.0']),
};
