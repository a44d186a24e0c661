// Names for tables and columns, as dlt gives them.

const standIns: Record<string, string> = { '+': 'x', '*': 'x', '-': '_', '@': 'a', '|': 'l' };

function snakeCaseStep(step: string): string {
  return step
    .trim()
    .replace(/[+*@|-]/g, (sign) => standIns[sign] ?? sign)
    .replace(/[^a-zA-Z\p{Nd}_]+/gu, '_')
    .replace(/([^_])([A-Z][a-z]+)/g, '$1_$2')
    .replace(/([a-z0-9])([A-Z])/g, '$1_$2')
    .toLowerCase()
    .replace(/^(?=\p{Nd})/u, '_')
    .replace(/(?<!_)_+$/, (underscores) => 'x'.repeat(underscores.length))
    .replace(/__+/g, '_');
}

/** A source's name as dlt spells it in a warehouse, which is what users' models select. */
export function snakeCase(name: string): string {
  const steps = name.split('__').filter((step) => step.trim() !== '');
  return steps.length === 0 ? '_empty' : steps.map(snakeCaseStep).join('__');
}

/** The column, or the end of a child table's name, for a path of keys. */
export function flatName(path: string[]): string {
  return path.map(snakeCase).join('__');
}

/** `name`, or else the first of `name_2`, `name_3`, … that is free. */
export function firstFreeName(name: string, isTaken: (candidate: string) => boolean): string {
  let candidate = name;
  for (let number = 2; isTaken(candidate); number++) candidate = `${name}_${number}`;
  return candidate;
}
