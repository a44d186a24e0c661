// Makes legal, distinct identifiers for generated code.

/** Hands out identifiers, none twice. */
export class Identifiers {
  readonly #taken: Set<string>;

  constructor(reserved: Iterable<string> = []) {
    this.#taken = new Set(reserved);
  }

  claim(wanted: string): string {
    let name = wanted;
    for (let number = 2; this.#taken.has(name); number++) name = `${wanted}_${number}`;
    this.#taken.add(name);
    return name;
  }
}

function words(name: string): string[] {
  return (
    name
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .match(/[A-Za-z0-9]+/g) ?? []
  );
}

/** `order lines` gives `OrderLines`. */
export function typeName(name: string): string {
  const joined = words(name)
    .map((word) => word.charAt(0).toUpperCase() + word.slice(1))
    .join('');
  return /^[A-Z]/.test(joined) ? joined : `Row${joined}`;
}

export function isPlainName(name: string): boolean {
  return /^[A-Za-z_]\w*$/.test(name);
}

/** The name itself if it is made of ASCII letters, digits and underscores; otherwise the nearest that is. */
export function plainName(name: string): string {
  if (isPlainName(name)) return name;
  const joined = words(name).join('_');
  return /^[A-Za-z]/.test(joined) ? joined : `field${joined && '_'}${joined}`;
}
