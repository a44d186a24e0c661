// The patterns behind string formats such as `email` and `uuid`.

const hex = '[0-9A-Fa-f]';
const octet = '(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])';
const ipv4 = `${octet}(?:\\.${octet}){3}`;
const label = '[A-Za-z0-9](?:[A-Za-z0-9-]{0,61}[A-Za-z0-9])?';
const atom = "[A-Za-z0-9!#$%&'*+/=?^_`{|}~\\u0080-\\u{10FFFF}-]+";
const domainPart = '[A-Za-z0-9\\u0080-\\u{10FFFF}]+(?:-+[A-Za-z0-9\\u0080-\\u{10FFFF}]+)*';
const uriCharacters = `(?:[A-Za-z0-9._~:/?#\\[\\]@!$&'()*+,;=-]|%${hex}{2})*`;
const uri = `[A-Za-z][A-Za-z0-9+.-]*:${uriCharacters}`;

const leapYear = '(?:[0-9]{2}(?:0[48]|[2468][048]|[13579][26])|(?:[02468][048]|[13579][26])00)';
const monthAndDay = '(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)';
const date = `(?:[0-9]{4}-${monthAndDay}|${leapYear}-02-29)`;
const hourAndMinute = '(?:[01][0-9]|2[0-3]):[0-5][0-9]';
const time = `${hourAndMinute}:(?:[0-5][0-9]|60)(?:\\.[0-9]+)?(?:[Zz]|[+-]${hourAndMinute})?`;

/** RFC 3986's grammar: `::` stands for the groups that are left out. */
function ipv6(): string {
  const group = `${hex}{1,4}`;
  const lastTwo = `(?:${group}:${group}|${ipv4})`;
  const tails = [...[5, 4, 3, 2, 1, 0].map((count) => `(?:${group}:){${count}}${lastTwo}`), group, ''];
  const shortened = tails.map((tail, most) => `${most ? `(?:(?:${group}:){0,${most - 1}}${group})?` : ''}::${tail}`);
  return [`(?:${group}:){6}${lastTwo}`, ...shortened].join('|');
}

const patterns = new Map([
  ['email', `${atom}(?:\\.${atom})*@${domainPart}(?:\\.${domainPart})+`],
  ['uuid', `${hex}{8}-${hex}{4}-${hex}{4}-${hex}{4}-${hex}{12}`],
  ['uri', uri],
  ['url', uri],
  ['uri-reference', uriCharacters],
  ['hostname', `${label}(?:\\.${label})*\\.?`],
  ['ipv4', ipv4],
  ['ipv6', ipv6()],
  ['date', date],
  ['time', time],
  ['date-time', `${date}[Tt ]${time}`],
  ['byte', '(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?'],
]);

export const stringFormatNames: string[] = [...patterns.keys()];

export function patternOfFormat(format: string): string | undefined {
  const pattern = patterns.get(format.toLowerCase());
  return pattern && `^(?:${pattern})$`;
}
