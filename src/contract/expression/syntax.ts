// The syntax tree of business-rule expressions.

/** The syntax tree of a business-rule expression. Chained comparisons arrive as `and`, `x == [..]` as `in`. */
export type Expression =
  | { node: 'column'; name: string }
  | { node: 'number'; text: string }
  | { node: 'text'; value: string }
  | { node: 'boolean'; value: boolean }
  | { node: 'none' }
  | { node: 'not'; operand: Expression }
  | { node: 'negate'; operand: Expression }
  | { node: 'logic'; operator: 'and' | 'or'; left: Expression; right: Expression }
  | { node: 'compare'; operator: '==' | '!=' | '<' | '<=' | '>' | '>='; left: Expression; right: Expression }
  | { node: 'arithmetic'; operator: '+' | '-' | '*' | '/' | '//' | '%' | '**'; left: Expression; right: Expression }
  | { node: 'in'; operand: Expression; values: Expression[] }
  /** A function, method or accessor. A method's receiver is the first argument. */
  | { node: 'call'; name: CallName; args: Expression[] };

/** How many arguments each call takes, the receiver included: the fewest and the most. */
export const callArities = {
  isnull: [1, 1],
  notnull: [1, 1],
  between: [3, 3],
  fillna: [2, 2],
  round: [1, 2],
  abs: [1, 1],
  sqrt: [1, 1],
  exp: [1, 1],
  log: [1, 1],
  log10: [1, 1],
  floor: [1, 1],
  ceil: [1, 1],
  sin: [1, 1],
  cos: [1, 1],
  tan: [1, 1],
  'str.len': [1, 1],
  'str.lower': [1, 1],
  'str.upper': [1, 1],
  'str.strip': [1, 1],
  'str.startswith': [2, 2],
  'str.endswith': [2, 2],
  'str.contains': [2, 2],
  'str.match': [2, 2],
  'str.fullmatch': [2, 2],
  'dt.year': [1, 1],
  'dt.month': [1, 1],
  'dt.day': [1, 1],
  'dt.hour': [1, 1],
  'dt.minute': [1, 1],
  'dt.days': [1, 1],
  'dt.total_seconds': [1, 1],
  min: [1, 1],
  max: [1, 1],
  sum: [1, 1],
  mean: [1, 1],
  std: [1, 1],
  count: [1, 1],
  nunique: [1, 1],
} as const satisfies Record<string, readonly [number, number]>;

export type CallName = keyof typeof callArities;
