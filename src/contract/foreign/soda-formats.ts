// SodaCL's named formats, as patterns. They accept other values than Troth's formats of the same names.

import { Untranslatable } from './translation.ts';

type Format = [name: string, pattern: string];

const padded = (pattern: string): string => `^ *${pattern} *$`;

/** A number in its three signs. `magnitude` is given the pattern of its digits, as a zero counts as negative. */
function signed(name: string, magnitude: (digit: string) => string, suffix = ''): Format[] {
  const any = magnitude('\\d');
  return [
    [name, padded(`[+-]? *${any}${suffix}`)],
    [`positive ${name}`, padded(`\\+? *${any}${suffix}`)],
    [`negative ${name}`, padded(`(- *${any}|${magnitude('0')})${suffix}`)],
  ];
}

const fractions = Object.entries({ '': '[.,]', ' point': '\\.', ' comma': ',' }).flatMap(([style, mark]): Format[] => {
  const magnitude = (digit: string): string => `(${digit}*${mark})?${digit}+`;
  return [...signed(`decimal${style}`, magnitude), ...signed(`percentage${style}`, magnitude, ' *%')];
});

const [day, month, year] = ['(0?[1-9]|[12]\\d|3[01])', '(0?[1-9]|1[0-2])', '([12]\\d)?\\d{2}'];
const date = (...parts: string[]): string => padded(parts.join('[./-]'));

const hours = { '24h': '([01]?\\d|2[0-3])', '12h': '(0?\\d|1[0-2])' };
const subseconds = '([.,]\\d+)?';
const times = Object.entries(hours).flatMap(([clock, hour]): Format[] => {
  const [minutes, seconds] = [`${hour}:[0-5]?\\d`, `:[0-5]?\\d${subseconds}`];
  return [
    [`time ${clock}`, padded(`${minutes}(${seconds})?`)],
    [`time ${clock} nosec`, padded(minutes)],
    [`timestamp ${clock}`, padded(minutes + seconds)],
  ];
});

const sixtieths = ':?[0-5]\\d';
const isoDay = '[12]\\d{3}-?((0[1-9]|1[0-2])-?(0[1-9]|[12]\\d|3[01])|W[0-5]\\d(-?[1-7])?|[0-3]\\d{2})';
const isoTime = `${hours['24h']}(${sixtieths}(${sixtieths}${subseconds})?)?(Z|[+-]${hours['24h']}${sixtieths})?`;
const ipAddress = '^(\\d{1,3}\\.){3}\\d{1,3}$';
const mailCharacters = '\\wÀ-ȳ.%';

const formats = new Map<string, string>([
  ...signed('integer', (digit) => `${digit}+`),
  ...fractions,
  ...times,
  ['date us', date(month, day, year)],
  ['date eu', date(day, month, year)],
  ['date inverse', date(year, month, day)],
  ['date iso 8601', padded(`${isoDay}([T ]${isoTime})?`)],
  ['uuid', `^${[8, 4, 4, 4, 12].map((length) => `[\\dA-Fa-f]{${length}}`).join('-')}$`],
  ['ip address', ipAddress],
  ['ipv4 address', ipAddress],
  ['email', `^[${mailCharacters}+-]+@[${mailCharacters}-]+\\.[A-Za-z]{2,4}$`],
  ['phone number', '^((\\+\\d\\d?\\s)?\\(?\\d{3}\\)?[.\\s-])?\\d{3}[.\\s-]\\d{4}$'],
  // Soda anchors only the first and the last of these forms.
  ['credit card number', '^\\d{14}|\\d{15}|\\d{4}(-\\d{4}){3}|\\d{4}( \\d{4}){3}$'],
]);

export function patternOfFormat(name: unknown): string {
  const pattern = formats.get(String(name));
  if (pattern === undefined) throw new Untranslatable(`the format "${name}" has no equivalent`);
  return pattern;
}
