// `troth serve`: starts the registry, dashboard and scheduler.

import { once } from 'node:events';
import { Option } from 'commander';
import { loadSettings } from '../../config/load-settings.ts';
import { startDashboard, startServer } from '../../server/start-server.ts';
import { defineCommand, interrupted } from '../define-command.ts';
import { wholeNumber } from '../number-flags.ts';
import type { RegistryFlags } from '../registry-flags.ts';

interface Flags extends RegistryFlags {
  port?: number;
  sqlPort?: number;
  host?: string;
  dashboard: boolean;
  dashboardOnly?: boolean;
}

export const main = defineCommand(
  'serve',
  [
    'troth serve',
    'troth serve --sql-port 5433',
    'DATABASE_URL=postgresql://troth@db/troth troth serve --host 0.0.0.0 --no-dashboard',
    'troth serve --dashboard-only --registry-url http://registry:8000',
  ],
  (command) =>
    command
      .option(
        '--port <port>',
        'the port, or 0 for any free one (default: 8000; 8501 for the dashboard alone)',
        wholeNumber(0, 65_535),
      )
      .addOption(
        new Option('--sql-port <port>', "also answer SQL on this port, in PostgreSQL's protocol")
          .argParser(wholeNumber(0, 65_535))
          .conflicts(['dashboardOnly', 'registryUrl']),
      )
      .option('--host <host>', 'the address to listen on (default: 127.0.0.1)')
      .option('--no-dashboard', 'serve only the API')
      .addOption(
        new Option('--dashboard-only', 'serve only the dashboard, reading from a registry').conflicts('dashboard'),
      )
      .addOption(new Option('-r, --registry-url <url>', 'the registry that it reads').implies({ dashboardOnly: true }))
      .action(async ({ port, sqlPort, host, dashboard, dashboardOnly, registryUrl, json }: Flags) => {
        const settings = loadSettings();
        const server = dashboardOnly
          ? await startDashboard(registryUrl ?? settings.require('TROTH_REGISTRY_URL'), {
              settings,
              host,
              port: port ?? 8501,
            })
          : await startServer({ settings, host, port: port ?? 8000, sqlPort, dashboard });
        const { url, sqlUrl, source, signInLink } = server;
        const lines = [`Troth is listening on ${url}`, `Data: ${source}`].concat(
          sqlUrl ? `SQL: ${sqlUrl} (the password is a token)` : [],
          signInLink ? `Sign in: ${signInLink}` : [],
        );
        console.log(json ? JSON.stringify({ url, sqlUrl, source, signInLink }) : lines.join('\n'));
        if (!interrupted.aborted) await once(interrupted, 'abort');
        await server.close();
        process.exitCode = 0;
      }),
  { graceMs: 25_000 },
);
