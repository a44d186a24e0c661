// HTTP basic authentication, also from a URL's user and password.

import { unescape as percentDecode } from 'node:querystring';
import { rememberSecret } from '../support/secrets.ts';

/** The value of an `Authorization` header. Servers quote what they refuse, so it is masked from now on. */
export function basicAuthorization(user: string, password: string): string {
  const login = Buffer.from(`${user}:${password}`).toString('base64');
  rememberSecret(login);
  return `Basic ${login}`;
}

/** Takes the user and password out of a URL, and gives them back as an `Authorization` header. */
export function takeLogin(url: URL): string | undefined {
  const [user, password] = [percentDecode(url.username), percentDecode(url.password)];
  url.username = url.password = '';
  return user || password ? basicAuthorization(user, password) : undefined;
}
