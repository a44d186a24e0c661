// COPY … TO STDOUT, which psql's \copy and the bulk readers of drivers use.
import { keywordOf, nest, render, type Token, textOf } from '../../products/query/tokens.ts';
import type { Channel } from './channel.ts';
import { SqlError } from './errors.ts';
import { int16, message, sized } from './messages.ts';
import { inFormats, type Rows, type RowValues } from './rows.ts';

export interface CopyOptions {
  format: string;
  header: boolean;
  delimiter: string;
  null: string;
}

const binarySignature = Buffer.from('PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0', 'latin1');
const escapes: Record<string, string> = { '\n': 'n', '\r': 'r', '\t': 't' };

function readOptions(tokens: Token[]): CopyOptions {
  const given: Partial<CopyOptions> = {};
  const words = tokens
    .flatMap((token) => token.items ?? token)
    .filter((token) => !/^(with|as|,)$/.test(keywordOf(token)));
  for (let word = words.shift(); word; word = words.shift()) {
    const [option, value] = [keywordOf(word) || (textOf(word) ?? ''), textOf(words[0])];
    if (/^(text|csv|binary)$/.test(option)) given.format = option;
    else if (option === 'header') {
      const hasValue = /^'?(true|on|1|false|off|0)'?$/i.test(words[0]?.written ?? '');
      given.header = !hasValue || /true|on|1/i.test(String(words.shift()?.written));
    } else if (
      value !== undefined &&
      (option === 'null' || (option === 'delimiter' && /^[^\w\\".\r\n]$/.test(value)))
    ) {
      given[option] = value;
      words.shift();
    } else if (option !== 'format') {
      throw new SqlError(
        'notSupported',
        `COPY takes FORMAT, HEADER, NULL and a one-character DELIMITER, and not ${word.written}`,
      );
    }
  }
  const isCsv = given.format === 'csv';
  return { format: 'text', header: false, delimiter: isCsv ? ',' : '\t', null: isCsv ? '' : '\\N', ...given };
}

/** `tokens` are what follows COPY. */
export function readCopy(tokens: Token[]): { sql: string; options: CopyOptions } {
  const nested = nest(tokens);
  const to = nested.findIndex((token) => keywordOf(token) === 'to');
  if (to < 1 || keywordOf(nested[to + 1]) !== 'stdout')
    throw new SqlError('readOnly', 'COPY was not run: it can only be TO STDOUT');
  const listed = nested[to - 1]?.items;
  const table = render(nested.slice(0, listed ? to - 1 : to));
  const sql = listed && !table ? render(listed) : `SELECT ${listed ? render(listed) : '*'} FROM ${table}`;
  return { sql, options: readOptions(nested.slice(to + 2)) };
}

function lineOf(texts: (string | undefined)[], { format, delimiter, null: absent }: CopyOptions): Buffer {
  function field(text: string): string {
    if (format === 'text') {
      return text
        .replace(/[\\\n\r\t]/g, (sign) => `\\${escapes[sign] ?? sign}`)
        .replaceAll(delimiter, `\\${delimiter}`);
    }
    const isAmbiguous = text === absent || text === '\\.' || text.includes(delimiter) || /["\r\n]/.test(text);
    return isAmbiguous ? `"${text.replaceAll('"', '""')}"` : text;
  }
  return Buffer.from(`${texts.map((text) => (text === undefined ? absent : field(text))).join(delimiter)}\n`);
}

/** Gives the number of rows. */
export async function copyOut(channel: Channel, rows: Rows, options: CopyOptions): Promise<number> {
  const { columns } = rows;
  const code = Number(options.format === 'binary');
  // Readers expect the signature in the same message as the first row.
  const signature = code ? [binarySignature] : [];
  const copyData = (parts: Buffer[]): Buffer => message('d', [...signature.splice(0), ...parts]);
  const encode = (values: RowValues): Buffer =>
    copyData(
      code
        ? [int16(values.length), ...inFormats(values, columns, [code]).flatMap(sized)]
        : [
            lineOf(
              values.map((value) => value?.toString()),
              options,
            ),
          ],
    );

  channel.send(message('H', [Buffer.from([code]), int16(columns.length), ...columns.map(() => int16(code))]));
  if (options.header && !code) channel.send(encode(columns.map(({ name }) => Buffer.from(name))));
  const count = await rows.send(channel, Infinity, encode);
  if (code) channel.send(copyData([int16(-1)]));
  channel.send(message('c'));
  return count;
}
