// Remembers secrets, and masks them in messages.

/** The longest first, so that masking one leaves no rest of another that holds it. */
const known: string[] = [];
const seen = new Set<string>();

// Masking a shorter value would shred ordinary words and numbers all through a message.
const shortestMasked = 4;

const passwordInUrl = /(\b[a-z][a-z0-9+.-]{0,30}:\/\/[^\s:/@]*:)[^\s/]+@/gi;
const tokenInUrl = /(\bhttps?:\/\/)[^\s:/?#@]+@/gi;
const secretInQuery = /([?&][\w.-]{0,40}(?:key|token|secret|password|signature|credential|sig|auth|pwd)=)[^\s&"']+/gi;
// A vendor's client signs or fetches tokens that Troth never sees, and a key may be given where its path belongs.
const signedToken = /(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+/g;
const bearerToken = /(\bBearer )[\w.~+/=-]{20,}/g;
const privateKey =
  /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:[\w\s+/=:,]|\\+[nr]|-(?!-)){0,20000}(?:-----END [A-Z ]+-----)?/g;

export function isSecretName(name: string): boolean {
  if (/_(FILE|PATH|ID|ENV|URL)$/i.test(name) && !/WEBHOOK/i.test(name)) return false;
  return /PASSWORD|PASSCODE|PASSPHRASE|_PWD|SECRET|TOKEN|(_|API)KEY$|AUTHORIZATION|CONNECTION_STRING|CREDENTIAL$|WEBHOOK/i.test(
    name,
  );
}

/** The same for a header or a query parameter, where a page's token is no secret. */
export function isSecretField(name: string): boolean {
  if (/page|next|cursor|continu/i.test(name)) return false;
  return (
    isSecretName(`_${name.replaceAll('-', '_')}`) || /(^|[_-])(auth|cookie|credentials?|sig|signature)$/i.test(name)
  );
}

/** The ways in which a value comes back: as it is, in a URL, in a form and in JSON. */
export function encodingsOf(value: string): string[] {
  const inJson = JSON.stringify(value).slice(1, -1);
  const inForm = new URLSearchParams({ '': value }).toString().slice(1);
  return [...new Set([value, encodeURIComponent(value), inForm, inJson, inJson.replaceAll('/', '\\/')])];
}

/** From now on `redact` masks this value wherever it appears. */
export function rememberSecret(value: string | undefined): void {
  if (value === undefined || value.length < shortestMasked || seen.has(value)) return;
  seen.add(value);
  known.push(...encodingsOf(value));
  known.sort((first, second) => second.length - first.length);
}

/** Masks remembered secrets, passwords in URLs, keys in query strings, tokens and private keys. */
export function redact(text: string): string {
  let masked = text.replace(passwordInUrl, '$1***@').replace(tokenInUrl, '$1***@').replace(secretInQuery, '$1***');
  for (const secret of known) masked = masked.replaceAll(secret, '***');
  return masked.replace(signedToken, '***').replace(bearerToken, '$1***').replace(privateKey, '***');
}
