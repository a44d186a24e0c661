// Finds the credentials that are written out in a contract document.

import { replaceVariables } from './variable-syntax.ts';

type Document = Record<string, unknown>;

/** Only these say how to connect. Elsewhere `password` is a column's name or a word in a description. */
const connectionSections = ['servers', 'dataset', 'notifications', 'consumers', 'customProperties'];

/** By its last word, so that `passwordEnv`, `tokenized` and `businessKey` are not taken for secrets. */
const secretName =
  /(PASSWORD|PASSWD|(^|_)(PWD|PASSCODE|PASSPHRASE|SECRET|TOKEN|AUTHORIZATION)|(API|ACCESS|ACCOUNT|PRIVATE|ROUTING|SECRET|SUBSCRIPTION)_?KEY)$/;
/** These services put the secret in the path. */
const secretUrl =
  /^https:\/\/(hooks\.slack\.com\/\w+\/|(\w+\.)?discord(app)?\.com\/api\/webhooks\/|[\w-]+\.webhook\.office\.com\/)\S/i;
const passwordInUrl = /(:\/\/(?:\$\{[^}]*\}|\$(?!\{)|[^\s:/@$])*:)(?!\d+\/)(.{1,1000})(?=@)/gs;
/** On the web, a user with no password is a token. */
const tokenInUrl = /(\bhttps?:\/\/)([^\s:/?#@]{1,1000})(?=@)/gi;
const secretParameter =
  /((?:^|[?&;\s])([\w.-]{0,40}(?:key|token|secret|password|pwd|signature|credential|sig|auth)) ?= ?)([^&;\s]+)/gi;

export interface FoundSecret {
  /** Such as `servers[0].password`. */
  path: string;
  /** The variable that the copy refers to in its place. */
  variable: string;
}

const variableName = (name: string): string =>
  name
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .replace(/\W/g, '_')
    .toUpperCase();

/** A reference's default is written out too. */
const literalPart = (text: string): string => replaceVariables(text, ({ fallback = '' }) => fallback);

function hideInText(text: string, variable: string, isWhole: boolean, onSecret: (variable: string) => void): string {
  const refer = (secret: string, fallback: string): string => {
    if (
      literalPart(secret)
        .replace(/^(Bearer|Basic|Token)\b/i, '')
        .trim() === ''
    )
      return secret;
    const name = /^\$\{(\w+):/.exec(secret)?.[1] ?? fallback;
    onSecret(name);
    return `\${${name}}`;
  };
  if (isWhole) return refer(text, variable);
  if (secretUrl.test(literalPart(text)) && !/\$\{\w+\}/.test(text))
    return refer(text, variable === 'URL' ? 'WEBHOOK_URL' : variable);
  return text
    .replace(passwordInUrl, (_, start: string, password: string) => start + refer(password, 'DB_PASSWORD'))
    .replace(tokenInUrl, (_, start: string, token: string) => start + refer(token, 'API_TOKEN'))
    .replace(secretParameter, (pair, start: string, key: string, secret: string) => {
      // Outside a URL's query, `sort_key=id` is an ordinary setting.
      if (!/^[?&]/.test(start) && !secretName.test(variableName(key)) && !/signature$/i.test(key)) return pair;
      return start + refer(secret, /^p(asswor|w)d$/i.test(key) ? 'DB_PASSWORD' : variableName(key));
    });
}

/** A copy with a `${VARIABLE}` in place of each credential. `isAlsoSecret` is given keys in the form `API_KEY`. */
export function replaceSecrets(
  document: Document,
  isAlsoSecret: (variable: string, path: string) => boolean = () => false,
): { document: Document; secrets: FoundSecret[] } {
  const secrets: FoundSecret[] = [];
  const hide = (value: unknown, name: string, path: string): unknown => {
    if (Array.isArray(value)) return value.map((item, index) => hide(item, name, `${path}[${index}]`));
    if (value !== null && typeof value === 'object') {
      // An ODCS custom property is named by its `property`.
      const { property } = value as Document;
      const nameOf = (key: string): string => (key === 'value' && typeof property === 'string' ? property : key);
      return Object.fromEntries(
        Object.entries(value).map(([key, item]) => [key, hide(item, nameOf(key), `${path}.${nameOf(key)}`)]),
      );
    }
    if (typeof value !== 'string' && typeof value !== 'number') return value;
    const own = variableName(name);
    const isWhole = secretName.test(own) || isAlsoSecret(own, path);
    const hidden = hideInText(String(value), own, isWhole, (variable) => secrets.push({ path, variable }));
    return hidden === String(value) ? value : hidden;
  };
  const sections = Object.entries(document).map(([key, value]) => [
    key,
    connectionSections.includes(key) ? hide(value, key, key) : value,
  ]);
  return { document: Object.fromEntries(sections), secrets };
}
