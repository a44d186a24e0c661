// SodaCL's `${variables}`: those that the file defines are filled in, and the others may stay as Troth's.

import { isRecord } from '../../support/records.ts';
import { type Mapping, Untranslatable } from './translation.ts';

const reference = /\$\{\s*(\w+)\s*\}/g;

/** Soda gives `NOW` its value, and Troth reads the others as its placeholders. */
const reserved = /^(NOW|object|model|table|filtered|property|field|column|schema|dataset|project|catalog|database)$/;

/** The sections with the values of their `variables` written in, and other variables spelt as Troth spells them. */
export function withVariablesFilled({ variables, ...sections }: Mapping): Mapping {
  const values = new Map(Object.entries(isRecord(variables) ? variables : {}));
  const inText = (text: string): string =>
    text.replace(reference, (_, name: string) => String(values.get(name) ?? `\${${name}}`));
  const fill = (value: unknown): unknown => {
    if (typeof value === 'string') return inText(value);
    if (Array.isArray(value)) return value.map(fill);
    if (!isRecord(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [inText(key), fill(inner)]));
  };
  return fill(sections) as Mapping;
}

/** Only in SQL does a variable of Troth's stand for the same text as one of Soda's. */
export function refuseStrayVariables(parts: Mapping): void {
  for (const [key, value] of Object.entries(parts)) {
    const isSql = /(^| )(filter|condition|query|expression)$/.test(key);
    const rest = (JSON.stringify(value) ?? '').replace(reference, (written, name: string) =>
      isSql && !reserved.test(name) ? '' : written,
    );
    const [stray] = /\$\{[^}]{0,80}\}?/.exec(rest) ?? [];
    if (stray && key !== 'name') throw new Untranslatable(`the variable ${stray} has no equivalent here`);
  }
}
