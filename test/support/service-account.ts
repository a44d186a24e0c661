import { generateKeyPairSync } from 'node:crypto';
import { join } from 'node:path';
import { folderWith } from './cli.ts';

/** Outside Google's own domain the client signs its own tokens, so it calls no token service. */
export function serviceAccountFile() {
  const privateKey = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({
    type: 'pkcs8',
    format: 'pem',
  });
  const key = {
    type: 'service_account',
    project_id: 'test-project',
    client_email: 'tester@troth.test',
    universe_domain: 'troth.test',
    private_key: privateKey,
  };
  return join(folderWith({ 'key.json': JSON.stringify(key) }), 'key.json');
}
