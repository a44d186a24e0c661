// JSON whose whole numbers may be too long for a double.

/** A whole number of 16 digits or more, such as a snapshot's id or a BIGINT, comes as text. */
export function parseWithLongs<Parsed>(json: string): Parsed {
  if (!/\d{16}/.test(json)) return JSON.parse(json);
  return JSON.parse(
    json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g, (token) =>
      /^-?\d{16,}$/.test(token) ? `"${token}"` : token,
    ),
  );
}
