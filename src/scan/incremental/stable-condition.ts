// Whether a condition's count can be kept from run to run.
import { isRowCondition } from '../../sql/rule-sql.ts';
import { scanSql, unquote } from '../../support/sql-lexer.ts';

const wordsOf = (text: string): Set<string> => new Set(text.split(/\s+/));

const keywords = wordsOf(`and or not is null true false in between like ilike similar to escape glob distinct case when
  then else end as interval year years month months week weeks day days hour hours minute minutes second seconds date
  time timestamp timestamptz varchar text boolean int integer bigint double float decimal numeric`);

const pureFunctions = wordsOf(`abs cast ceil ceiling char_length coalesce concat contains date_diff date_part date_trunc
  datediff ends_with epoch exp floor greatest if ifnull isfinite isinf isnan least left len length list_contains ln log
  lower ltrim mod nullif pow power regexp_extract regexp_full_match regexp_matches regexp_replace replace right round
  rtrim sign split_part sqrt starts_with strftime strlen strptime substr substring trim trunc try_cast try_strptime upper`);

/**
 * Whether a user's condition is known to depend on its row alone: not on the clock, chance or other rows. Any word
 * that is not listed, and is not a column, may do so.
 */
export function isStableCondition(sql: string, names: string[]): boolean {
  if (!isRowCondition(sql)) return false;
  const columns = new Set(names.map((name) => name.toLowerCase()));
  const code = sql.toLowerCase().replace(/is\s+(not\s+)?distinct\s+from\b/g, '=');
  const pieces = [...scanSql(code)].filter(({ kind }) => kind !== 'space');
  return pieces.every(({ kind, written }, index) => {
    if (kind === 'symbol') return written < '\x80';
    if ((kind !== 'word' && kind !== 'name') || keywords.has(written)) return true;
    const known = pieces[index + 1]?.written === '(' ? pureFunctions : columns;
    return written !== 'from' && known.has(kind === 'name' ? unquote(written, false) : written);
  });
}
