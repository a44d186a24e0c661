// Recognises personal data and secrets, by a column's name and by its values.

import { wordsOf } from './names.ts';
import { type Personal, type Profile, sampleTexts } from './profile.ts';

const secretNames =
  /\b(password|passwd|pwd|passphrase|secret|token|apikey|credentials?|pin|cvv|(api|access|private) key)\b/;
const personalNames =
  /\b(ssn|iban|passport|e?mail|(tele)?phone|mobile|fax|salary|birth(day|date)?|dob|surname|address|street|(first|last|full|given|family|middle|customer|contact|user) ?name|(card|account|licen[cs]e) (number|no|nr)|credit ?card|^card$|(tax|national) id|social security)\b/;
/** Such a column says something about the personal value, and does not hold it. */
const aboutNames =
  /^(is|has) | (type|count|status|verified|weight|rate|length)$|^(address|email|phone) id$| address id$/;

function passesLuhn(digits: string): boolean {
  const weighted = [...digits].reverse().map((digit, at) => Number(digit) * (1 + (at % 2)));
  return weighted.reduce((sum, each) => sum + (each > 9 ? each - 9 : each), 0) % 10 === 0;
}

function isIban(text: string): boolean {
  if (!/^[A-Z]{2}\d\d[A-Z\d]{11,30}$/.test(text)) return false;
  return (
    BigInt((text.slice(4) + text.slice(0, 4)).replace(/[A-Z]/g, (letter) => String(Number.parseInt(letter, 36)))) %
      97n ===
    1n
  );
}

const streets = 'street|st|avenue|ave|road|rd|lane|ln|drive|dr|boulevard|blvd|way|court|ct|place|pl|parkway';
const streetAddress = new RegExp(
  `^\\d+[a-z]?,? (\\S+ ){1,4}(${streets})\\b|^\\d+,? (rue|avenue|boulevard) |(stra(ß|ss)e|str\\.|straat|gatan|vej|weg) \\d+|^(via|calle|rua) .* \\d+`,
  'i',
);
const phoneNumber =
  /^(\+\d[\d ()./-]{7,18}\d|\(\d{2,5}\) ?\d{3,4}[ .-]?\d{3,4}|(1[ .-])?\d{3}[ .-]\d{3}[ .-]\d{4}|0\d{2,4}[ /]\d{3,4} ?\d{3,4})$/;

/** Each with the share of the values that must be so. One number in ten passes the test for cards by chance. */
const valueTests: [what: string, share: number, test: (text: string) => boolean][] = [
  ['email addresses', 0, (text) => /[^\s@]@[\w-]+\.\w/.test(text)],
  ['bank account numbers', 0.05, (text) => isIban(text.replaceAll(' ', ''))],
  ['card numbers', 0.6, (text) => /^[2-6]\d{3}([ -]?\d){9,15}$/.test(text) && passesLuhn(text.replace(/\D/g, ''))],
  ['social security numbers', 0.5, (text) => /^\d{3}-\d\d-\d{4}$/.test(text)],
  ['phone numbers', 0.3, (text) => phoneNumber.test(text) && !/^\+\d+\.\d+$/.test(text)],
  ['IP addresses', 0.8, (text) => /^(\d{1,3}\.){3}\d{1,3}$/.test(text)],
  ['street addresses', 0.3, (text) => streetAddress.test(text)],
];

export function personalDataIn(profile: Profile): Personal | undefined {
  const { logicalType } = profile.reading.declared;
  // An object is as sensitive as its fields, which take its name into account.
  if (logicalType === 'boolean' || profile.fields || profile.items) return undefined;
  const words = profile.path.flatMap(wordsOf).join(' ');
  if (!aboutNames.test(words)) {
    if (secretNames.test(words)) return { classification: 'secret', evidence: 'named like a secret' };
    if (personalNames.test(words)) return { classification: 'pii', evidence: 'named like personal data' };
  }
  if (logicalType !== 'string' && logicalType !== 'integer') return undefined;
  const all = profile.values.length > 0 ? profile.values.filter((value) => value !== null) : sampleTexts(profile);
  // No personal value is this short, and most columns have no other.
  const texts = [...new Set(all)];
  const long = texts.filter(({ length }) => length > 5);
  const step = Math.ceil(long.length / 300);
  const tried = long.filter((text, at) => at % step === 0 || text.includes('@'));
  const [what] =
    valueTests.find(([, share, test]) => tried.some(test) && tried.filter(test).length * step > share * texts.length) ??
    [];
  return what ? { classification: 'pii', evidence: `holds ${what}` } : undefined;
}
