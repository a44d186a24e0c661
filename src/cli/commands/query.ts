// `troth query`: runs SQL on published tables.

import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { Option } from 'commander';
import { queryProducts } from '../../products/query.ts';
import type { QueryResult } from '../../products/query-result.ts';
import { withParquetResult, withRemoteAnswer } from '../../server/client/remote-query.ts';
import { defineCommand } from '../define-command.ts';
import { withProducts } from '../products/local-context.ts';
import { remoteOf, serverOption } from '../products/remote.ts';
import { textTable } from '../products/text-table.ts';
import type { RegistryFlags } from '../registry-flags.ts';

interface QueryFlags extends RegistryFlags {
  asOf?: string;
  rejected?: boolean;
  output: 'text' | 'json' | 'csv';
}

const mostShownRows = 1000;

function printFile(path: string): Promise<void> {
  return pipeline(createReadStream(path), process.stdout, { end: false }).catch((error) => {
    if (error.code !== 'EPIPE') throw error;
  });
}

async function print(result: QueryResult, format: QueryFlags['output']): Promise<void> {
  if (format !== 'text') return printFile(await result.write(format));
  const rows = await result.rows(mostShownRows + 1);
  const cells = rows.slice(0, mostShownRows).map((row) => row.map((cell) => cell ?? 'NULL'));
  const isNumber = result.columns.map(({ type }) => /(INT|INTEGER|DOUBLE|FLOAT|\d\))$/.test(type));
  process.stdout.write(
    textTable(
      result.columns.map(({ name }) => name),
      cells,
      isNumber,
    ),
  );
  if (rows.length > mostShownRows)
    console.error(`These are the first ${mostShownRows} rows. For all, use --output csv or json.`);
}

export const main = defineCommand(
  'query',
  [
    'troth query "SELECT * FROM daily_orders"',
    'troth query "SELECT count(*) FROM daily_orders" --as-of 3 --output json',
  ],
  (command) =>
    command
      .argument('<sql>', 'one SELECT, in which each product is a table')
      .option('--as-of <version-or-time>', 'a table version, a product version or a time')
      .addOption(new Option('--rejected', 'read the rows that the gate last turned away').conflicts('asOf'))
      .addOption(new Option('-o, --output <format>', 'what to print').choices(['text', 'json', 'csv']).default('text'))
      .addOption(serverOption())
      .action(async (sql: string, flags: QueryFlags) => {
        const [request, format] = [
          { sql, asOf: flags.asOf, rejected: flags.rejected },
          flags.json ? 'json' : flags.output,
        ];
        const show = (result: QueryResult): Promise<void> => print(result, format);
        const remote = await remoteOf(flags);
        if (!remote) return withProducts((context) => queryProducts(context, request, show));
        await withRemoteAnswer(
          remote,
          { ...request, format: format === 'text' ? 'parquet' : format },
          (path, masked) => {
            if (masked) console.error(`Masked for this token: ${masked}`);
            return format === 'text' ? withParquetResult(path, show) : printFile(path);
          },
        );
      }),
);
