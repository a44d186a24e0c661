import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { newCheck, newRun } from '../../src/checks/outcome.ts';
import { Settings } from '../../src/config/settings.ts';
import { createTenant } from '../../src/registry/access/tenants.ts';
import { createToken } from '../../src/registry/access/tokens.ts';
import { readLocalCredentials } from '../../src/registry/local-credentials.ts';
import { startServer } from '../../src/server/start-server.ts';
import { cleanEnv, folderWith, trothBin } from './cli.ts';

export const columns = [
  { name: 'id', logicalType: 'integer', required: true },
  { name: 'email', logicalType: 'string' },
];

export function odcs(id: string, version = '1.0.0', { properties = columns, ...rest }: Record<string, unknown> = {}) {
  return {
    apiVersion: 'v3.1.0',
    kind: 'DataContract',
    id,
    version,
    status: 'active',
    schema: [{ name: 'rows', properties }],
    ...rest,
  };
}

export const publication = (content, extra = {}) => ({ name: content.id, version: content.version, content, ...extra });

export function runAt(contract: string, at: string | number, result = 'passed', check = {}, fields = {}) {
  const timestamp = new Date(at).toISOString();
  const reason = result === 'passed' ? null : 'It did not hold';
  return newRun(
    [newCheck({ key: 'rows', type: 'row_count', name: 'Row count', category: 'quality', result, reason, ...check })],
    {
      dataContractId: contract,
      dataContractVersion: '1.0.0',
      timestampStart: timestamp,
      timestampEnd: timestamp,
      ...fields,
    },
  );
}

export function caller(url: string, token?: string) {
  const send = async (method: string, path: string, body?: unknown, headers = {}) => {
    const response = await fetch(url + path, {
      method,
      redirect: 'manual',
      headers: { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }), ...headers },
      body: typeof body === 'string' ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const isJson = response.headers.get('content-type')?.includes('json');
    return { status: response.status, headers: response.headers, text, body: isJson ? JSON.parse(text) : undefined };
  };
  return {
    token,
    send,
    get: (path: string) => send('GET', path),
    publish: (content, extra = {}) => send('POST', '/contracts/', publication(content, extra)),
    record: (run) => send('POST', '/api/test-results', run),
  };
}

/** A server in this process, on a free loopback port. */
export async function testServer(env: Record<string, string> = {}, options = {}) {
  const settings = new Settings({ TROTH_HOME: folderWith(), TROTH_LOG_LEVEL: 'silent', ...env });
  const server = await startServer({ settings, port: 0, ...options });
  const { store } = server.services;
  const as = async (tenant = 'default', role = 'admin') =>
    caller(server.url, (await createToken(store, { tenant, role })).token);
  let tenants = 0;
  const newTenant = async () => {
    const { slug } = await createTenant(store, `tenant-${++tenants}`);
    return { ...(await as(slug)), slug };
  };
  return { ...server, settings, store, as, newTenant };
}

/** `troth serve` as a user starts it. */
export async function spawnServer(cwd: string, args: string[] = [], env: Record<string, string> = {}) {
  const child = spawn(process.execPath, [trothBin, 'serve', '--port', '0', '--json', ...args], {
    cwd,
    env: { ...cleanEnv, HOME: cwd, ...env },
  });
  let log = '';
  child.stderr.setEncoding('utf8').on('data', (text) => {
    log += text;
  });
  const exited = once(child, 'close');
  const failed = exited.then(() => Promise.reject(new Error(`The server stopped: ${log}`)));
  const [line] = await Promise.race([once(createInterface(child.stdout), 'line'), failed]);
  const stop = async (signal: NodeJS.Signals = 'SIGTERM') => {
    child.kill(signal);
    return (await exited)[0];
  };
  const started = JSON.parse(line);
  const settings = new Settings(env, { TROTH_HOME: join(cwd, '.troth') });
  const asAdmin = () => caller(started.url, readLocalCredentials(settings).token);
  return { ...started, pid: child.pid, stop, asAdmin, log: () => log };
}
