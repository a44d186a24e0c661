// Builds the functions that test values. Whatever comes from a contract or a file reaches them as a constant, never as source.
import type { Automaton } from '../plan/automaton.ts';
import type { ValueTest } from '../plan/prefilter-plan.ts';

type Factory = (constants: unknown[]) => unknown;

let built = 0;

/** The source of one function, and the constants that it names. */
export class Code {
  readonly #constants: unknown[] = [];
  readonly #shared: Map<string, Factory> | undefined;

  /**
   * V8 compiles a function with its constants in place only if no other has the same source. That is worth its time
   * for a row's function. Those of single cells pass `shared`, so that the ones that are alike are compiled once.
   */
  constructor(shared?: Map<string, Factory>) {
    this.#shared = shared;
  }

  name(constant: unknown): string {
    return `k${this.#constants.push(constant) - 1}`;
  }

  build<Built>(parameters: string, body: string): Built {
    const constants = this.#constants.map((_, index) => `const k${index} = constants[${index}];`).join(' ');
    const source = `'use strict'; ${constants} return (function (${parameters}) { ${body} }); // ${this.#shared ? 0 : ++built}`;
    const factory = this.#shared?.get(source) ?? (new Function('constants', source) as Factory);
    this.#shared?.set(source, factory);
    return factory(this.#constants) as Built;
  }
}

/** Past this many columns, a row's cells are read in a loop. */
export const fewColumns = 40;

export function codeMaker(): () => Code {
  const shared = new Map<string, Factory>();
  return () => new Code(shared);
}

export function characterCount(bytes: Uint8Array, start: number, end: number): number {
  let count = 0;
  for (let at = start; at < end; at++) if (((bytes[at] as number) & 0xc0) !== 0x80) count++;
  return count;
}

/** No UTF-8 has this byte, so it can stand for none. */
const noByte = 0xff;

/** The automaton taking two bytes at a step, since each step must wait for the one before. Unset where that takes a large table. */
function pairSteps({ next, shift }: Automaton): { offsets: Uint16Array; steps: Uint16Array } | undefined {
  if (shift > 6) return undefined;
  const columns = Array.from({ length: 256 }, (_, byte) => next.subarray(byte << shift, (byte + 1) << shift));
  columns[noByte] = Uint16Array.from({ length: 1 << shift }, (_, state) => state);
  const keys = columns.map(String);
  const kinds = [...new Set(keys)];
  if ((kinds.length ** 2) << shift > 2 ** 13) return undefined;
  const [kindOf, distinct] = [
    keys.map((key) => kinds.indexOf(key)),
    kinds.map((key) => columns[keys.indexOf(key)] as Uint16Array),
  ];
  const [offsets, steps] = [new Uint16Array(2 ** 16), new Uint16Array((kinds.length ** 2) << shift)];
  const rows = distinct.map((second, at) => {
    for (const [kind, first] of distinct.entries())
      steps.set(
        first.map((state) => second[state] as number),
        (at * kinds.length + kind) << shift,
      );
    return Uint16Array.from(kindOf, (kind) => (at * kinds.length + kind) << shift);
  });
  for (const [byte, kind] of kindOf.entries()) offsets.set(rows[kind] as Uint16Array, byte << 8);
  return { offsets, steps };
}

/** Sets `state` to where the automaton ends on the bytes `b` from `s` to `e`, and gives the test of that. */
export function runCode(code: Code, automaton: Automaton, state: string): [statement: string, isAccepted: string] {
  const { next, shift, accepts } = automaton;
  const pairs = pairSteps(automaton);
  const step = (pair: string): string =>
    `${state} = ${code.name(pairs?.steps)}[(${code.name(pairs?.offsets)}[${pair}] + ${state}) | 0];`;
  const loop = pairs
    ? `{ let at = s; for (const last = (e - 1) | 0; at < last; at = (at + 2) | 0) ${step('view.getUint16(at, true)')}
        ${step(`view.getUint8(at) | ${noByte << 8} | (~((at - e) >> 31) & ${noByte})`)} }`
    : `for (let at = s; at < e; at++) ${state} = ${code.name(next)}[((b[at] << ${shift}) + ${state}) | 0];`;
  return [`let ${state} = 1; ${loop}`, `${code.name(accepts)}[${state}] === 1`];
}

/** Whether the text's content matters, beyond an upper limit on its length. */
export const readsText = ({ low, patterns, barredPatterns }: ValueTest): boolean =>
  low > 0 || patterns.length + barredPatterns.length > 0;

/** Whether the number `v` of a text's bytes may not do for the number of its characters. */
export function lengthMayMatter(code: Code, { low, high }: ValueTest, isExact: boolean): string {
  return isExact ? 'true' : `(v > ${code.name(high)} || v < ${code.name(low > 1 ? 4 * low : 0)})`;
}

/** Sets `v` to the length of the text from `s` to `e`, or to its bytes where they are enough to know. */
export function lengthCode(code: Code, test: ValueTest, isExact: boolean): string {
  return `v = e - s; if (!isAscii && ${lengthMayMatter(code, test, isExact)}) v = ${code.name(characterCount)}(b, s, e);`;
}

/**
 * Does `fail` unless the value `v` passes, whichever format it was read from. Text is also the bytes `b` from `s` to
 * `e`. Under `isLong`, a number has more digits than `v` holds.
 */
export function testCode(code: Code, test: ValueTest, fail: string): string {
  const faults: string[] = [];
  const bounds = [
    ['<', test.low],
    ['>', test.high],
  ] as const;
  for (const [operator, bound] of bounds) {
    if (!Number.isFinite(bound)) continue;
    const name = code.name(bound);
    faults.push(`v ${operator} ${name}`);
    if (test.kind === 'float' || test.kind === 'decimal')
      faults.push(`isLong && Math.abs(v - ${name}) <= Math.abs(v) * 1e-14`);
  }
  const exact = test.lists.map((list) => `!${code.name(list)}.has(v)`);
  if (test.barred.size > 0) exact.push(`${code.name(test.barred)}.has(v)`);
  for (const { digits, scale } of test.multiples) {
    const [step, unit] = [code.name(digits), code.name(10 ** scale)];
    exact.push(`Math.abs(v) * ${unit} >= 1e14 || Math.round(v * ${unit} / ${step}) * ${step} / ${unit} !== v`);
  }
  if (exact.length > 0) faults.push('isLong', ...exact);
  const runs = [...test.patterns, ...test.barredPatterns].map((automaton, index) => {
    const [run, isAccepted] = runCode(code, automaton, `state${index}`);
    return `${run} if (${index < test.patterns.length ? '!' : ''}(${isAccepted})) ${fail};`;
  });
  return [...faults.map((fault) => `if (${fault}) ${fail};`), ...runs].join('\n');
}
