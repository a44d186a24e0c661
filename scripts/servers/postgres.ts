import { chownSync } from 'node:fs';
import { join } from 'node:path';
import { queryPostgres, servers } from '../../test/support/servers.ts';
import { condaEnv, runToEnd, type TestServer, writeLines } from '../server-kit.ts';

const { host, port, user, password } = servers.postgres;
// PostgreSQL refuses to run as root. It then runs as `nobody`, from a cache that others can read.
const uid = process.getuid?.() === 0 ? 65534 : undefined;

export const server: TestServer = {
  port,
  install: () => condaEnv('postgres', ['postgresql=18'], uid ? '/var/cache/troth-dev' : undefined),
  launch(bin, data) {
    if (uid) chownSync(data, uid, uid);
    const cluster = join(data, 'cluster');
    writeLines(join(data, 'password'), [password]);
    const login = ['-A', 'scram-sha-256', '-U', user, `--pwfile=${join(data, 'password')}`];
    runToEnd({
      command: join(bin, 'initdb'),
      args: ['-D', cluster, ...login, '-E', 'UTF8', '--locale=C.UTF-8', '--no-sync'],
      uid,
    });
    const settings = [
      `listen_addresses=${host}`,
      'fsync=off',
      'max_connections=300',
      'shared_buffers=512MB',
      'max_wal_size=4GB',
      'wal_level=logical',
      'max_replication_slots=40',
    ];
    return {
      command: join(bin, 'postgres'),
      args: ['-D', cluster, '-p', String(port), '-k', data, ...settings.flatMap((setting) => ['-c', setting])],
      uid,
    };
  },
  isReady: async () => (await queryPostgres('postgres', 'SELECT 1')).length === 1,
};
