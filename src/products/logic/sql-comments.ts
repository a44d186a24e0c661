// Not `scanSql`: a scheduler reads all of a product's logic, and matching each token of it is some 25 times slower.
const openers = /--|\/\*|(?<![\w$])(?:[eE]'|\$(?:[A-Za-z_]\w*)?\$)|['"]/g;

/** Where the comment or quoted text ends that `opener` begins just before `from`. */
function endOf(sql: string, opener: string, from: number): number {
  const marks = opener === '/*' ? /\/\*|\*\//g : /^e'/i.test(opener) ? /\\.|''|'/gs : undefined;
  if (!marks) {
    const closer = opener === '--' ? '\n' : opener;
    const at = sql.indexOf(closer, from);
    return at < 0 ? sql.length : at + closer.length;
  }
  marks.lastIndex = from;
  for (let depth = 1; depth > 0; ) {
    const mark = marks.exec(sql)?.[0];
    if (mark === undefined) return sql.length;
    if (mark === '/*') depth++;
    else if (mark === '*/' || mark === "'") depth--;
  }
  return marks.lastIndex;
}

/** Cuts SQL at its comments, as DuckDB finds them: code is at the even indexes, and comments at the odd ones. */
export function splitAtComments(sql: string): string[] {
  const pieces: string[] = [];
  let codeStart = 0;
  openers.lastIndex = 0;
  for (let found = openers.exec(sql); found; found = openers.exec(sql)) {
    const end = endOf(sql, found[0], openers.lastIndex);
    openers.lastIndex = end;
    if (found[0] !== '--' && found[0] !== '/*') continue;
    pieces.push(sql.slice(codeStart, found.index), sql.slice(found.index, end));
    codeStart = end;
  }
  return [...pieces, sql.slice(codeStart)];
}
