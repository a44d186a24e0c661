// Parses a host as people paste it.

/** Splits a host as people paste it: with or without a scheme, a port or a trailing slash. */
export function splitHost(written: string): { host: string; port: number | undefined; scheme: string | undefined } {
  const [, scheme, host = written, port] =
    /^(?:(https?):\/\/)?([\w.-]+|\[[\da-f:]+\])(?::(\d+))?\/?$/i.exec(written) ?? [];
  return { host, port: port ? Number(port) : undefined, scheme: scheme?.toLowerCase() };
}
