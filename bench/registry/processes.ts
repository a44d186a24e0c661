import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { akadEnv } from '../../scripts/akad-env.ts';
import { noTelemetry } from '../../scripts/python-env.ts';
import { Settings } from '../../src/config/settings.ts';
import { readLocalCredentials } from '../../src/registry/local-credentials.ts';
import { trothCommand } from '../harness.ts';

export interface Served {
  url: string;
  token?: string | undefined;
  stop(): Promise<unknown>;
}

async function freePort(): Promise<number> {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}

/** Both servers keep their default request logs, which go nowhere. */
async function serve([program = '', ...args]: string[], cwd: string, databaseUrl?: string): Promise<Served> {
  const port = await freePort();
  const env = { PATH: process.env.PATH, HOME: cwd, TROTH_HOME: cwd, DATABASE_URL: databaseUrl, ...noTelemetry };
  const child = spawn(program, [...args, '--host', '127.0.0.1', '--port', String(port)], { cwd, env, stdio: 'ignore' });
  const exited = once(child, 'exit');
  const url = `http://127.0.0.1:${port}`;
  while (!(await fetch(`${url}/health/`).catch(() => undefined))?.ok) {
    if (child.exitCode !== null) throw new Error(`${program} exited ${child.exitCode}`);
    await sleep(200);
  }
  return { url, stop: () => (child.kill() ? exited : Promise.resolve()) };
}

export async function serveTroth(home: string, databaseUrl?: string): Promise<Served> {
  const served = await serve([...trothCommand, 'serve'], home, databaseUrl);
  await sleep(300);
  return { ...served, token: readLocalCredentials(new Settings({ TROTH_HOME: home }))?.token };
}

export function serveAkad(cwd: string, databaseUrl?: string): Promise<Served> {
  const url = databaseUrl?.replace('postgresql:', 'postgresql+psycopg2:');
  return serve([join(akadEnv(), 'uvicorn'), 'registry.main:app'], cwd, url);
}
