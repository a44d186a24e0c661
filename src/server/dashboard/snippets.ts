// Whole programs that read a product's endpoints. Each runs as it is shown, given `TROTH_TOKEN`.

import { type Query, queryString } from '../../registry/remote/api-connection.ts';
import { shellWord } from './token-command.ts';

/** One request, and the same as a call on the TypeScript client. */
export interface Call {
  path: string;
  query?: Query;
  body?: Record<string, string>;
  /** An expression over `client`. */
  typescript: string;
}

export interface Snippet {
  language: 'curl' | 'Python' | 'TypeScript' | 'psql';
  code: string;
}

/** JSON's spelling of text is also Python's and TypeScript's. */
export const literal = (value: unknown): string => JSON.stringify(value);

function curl(url: string, body: Call['body']): string {
  const posted = body ? ['-H "Content-Type: application/json"', `-d ${shellWord(literal(body))}`] : [];
  return [`curl --fail-with-body ${shellWord(url)}`, '-H "Authorization: Bearer $TROTH_TOKEN"', ...posted].join(
    ' \\\n  ',
  );
}

function python(url: string, body: Call['body']): string {
  const posted = body ? `\n    data=json.dumps(${literal(body)}).encode(),` : '';
  return `import json, os, urllib.request

request = urllib.request.Request(
    ${literal(url)},${posted}
    headers={"Authorization": "Bearer " + os.environ["TROTH_TOKEN"]${body ? ', "Content-Type": "application/json"' : ''}},
)
with urllib.request.urlopen(request) as reply:
    print(json.load(reply)${body ? '' : '["data"]'})`;
}

function typescript(serverUrl: string, call: string): string {
  return `import { ProductClient } from "troth";

const client = new ProductClient(${literal(serverUrl)}, { token: process.env.TROTH_TOKEN });
console.log(await ${call});`;
}

export function snippetsOf(serverUrl: string, { path, query = {}, body, typescript: call }: Call): Snippet[] {
  const url = serverUrl + path + queryString(query);
  return [
    { language: 'curl', code: curl(url, body) },
    { language: 'Python', code: python(url, body) },
    { language: 'TypeScript', code: typescript(serverUrl, call) },
  ];
}

/** A port that listens on every address calls itself `localhost`, and is reached by the API's host name. */
export function psqlSnippet(sqlUrl: string, serverUrl: string, sql: string): Snippet {
  const url = new URL(sqlUrl);
  if (url.hostname === 'localhost') url.hostname = new URL(serverUrl).hostname;
  return { language: 'psql', code: `PGPASSWORD="$TROTH_TOKEN" psql ${shellWord(url.href)} \\\n  -c ${shellWord(sql)}` };
}
