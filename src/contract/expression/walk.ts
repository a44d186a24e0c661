// Walks an expression's tree.

import type { Expression } from './syntax.ts';

export function operandsOf(expression: Expression): Expression[] {
  if ('left' in expression) return [expression.left, expression.right];
  if (expression.node === 'in') return [expression.operand, ...expression.values];
  if (expression.node === 'call') return expression.args;
  return 'operand' in expression ? [expression.operand] : [];
}

/** The names of the columns that an expression reads, each once. */
export function columnsOf(expression: Expression): string[] {
  const visit = (node: Expression): string[] =>
    node.node === 'column' ? [node.name] : operandsOf(node).flatMap(visit);
  return [...new Set(visit(expression))];
}
