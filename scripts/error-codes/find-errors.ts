/**
 * Finds every error code and its messages in the source, so that no list of them is kept by hand. An error is a
 * `new TrothError(code, message)` or an object with a `code` and a `message`. Where either is a parameter of a helper,
 * the helper's callers supply it.
 */
import { type Call, type FunctionNode, type Node, nameOf, SourceIndex } from './source-index.ts';

export interface FoundError {
  code: string;
  /** With `…` for each part that is known only at run time. */
  message: string;
}

/** For each helper being followed, the call that supplies its arguments. */
type Callers = Map<FunctionNode, Call>;

interface Texts {
  values: string[];
  /** A helper whose arguments would tell more. */
  needs?: FunctionNode | undefined;
}

const unknown = '…';
const codePattern = /^([a-z][a-z\d]*(-[a-z\d]+)*|XVAL-\d+)$/;
const mostHelpers = 3;
const mostVariants = 4;

function either(...choices: Texts[]): Texts {
  return { values: choices.flatMap(({ values }) => values), needs: choices.find(({ needs }) => needs)?.needs };
}

function joined(parts: Texts[]): Texts {
  let values = [''];
  for (const part of parts) {
    const endings = values.length * part.values.length > mostVariants ? [unknown] : part.values;
    values = values.flatMap((start) => endings.map((ending) => start + ending));
  }
  return { values, needs: either(...parts).needs };
}

/** A single word put into a sentence is data, such as a name or a default. Only phrases are part of the message. */
function phrasesOf({ values, needs }: Texts): Texts {
  return { values: [...new Set(values.map((value) => (value.includes(' ') ? value : unknown)))], needs };
}

/** The texts that an expression can give. */
function textsOf(node: Node | undefined, index: SourceIndex, callers: Callers): Texts {
  const of = (part: Node | undefined): Texts => textsOf(part, index, callers);
  switch (node?.type) {
    case 'Literal':
      return { values: [typeof node.value === 'string' ? node.value : unknown] };
    case 'TemplateLiteral': {
      const isCode = node.quasis.every(({ value }) => /^[a-z-]*$/.test(value.raw));
      const inserted = node.expressions.map(of).map((texts) => (isCode ? texts : phrasesOf(texts)));
      return joined(
        node.quasis.flatMap(({ value }, position) => [
          { values: [value.cooked ?? value.raw] },
          ...inserted.slice(position, position + 1),
        ]),
      );
    }
    case 'BinaryExpression':
      return node.operator === '+' ? joined([of(node.left), of(node.right)]) : { values: [unknown] };
    case 'ConditionalExpression':
      return either(of(node.consequent), of(node.alternate));
    case 'LogicalExpression':
      return either(of(node.left), of(node.right));
    case 'Identifier': {
      const definition = index.definitionOf(node);
      if (!definition) break;
      if ('value' in definition) return of(definition.value);
      const call = callers.get(definition.owner);
      if (!call) return { values: [unknown], needs: definition.owner };
      // A recursive helper passes its own parameter, so each call is used once.
      const others = new Map([...callers].filter(([helper]) => helper !== definition.owner));
      return textsOf(call.arguments[definition.position], index, others);
    }
  }
  return { values: [unknown] };
}

function errorsAt(
  code: Node | undefined,
  message: Node | undefined,
  index: SourceIndex,
  callers: Callers,
): FoundError[] {
  const [codes, messages] = [textsOf(code, index, callers), textsOf(message, index, callers)];
  const known = codes.values.filter((value) => codePattern.test(value));
  if (known.length === 0 && !codes.needs) return [];
  const helper = codes.needs ?? messages.needs;
  if (helper && !callers.has(helper) && callers.size < mostHelpers) {
    const found = index
      .callersOf(helper, { anyMethod: known.length === 0 })
      .flatMap((call) => errorsAt(code, message, index, new Map([...callers, [helper, call]])));
    if (found.length > 0) return found;
  }
  // Two branches of codes and two of messages may belong together, but pairing them all never hides one.
  return known.flatMap((code) => messages.values.map((message) => ({ code, message })));
}

/** `sources` maps each file's path to its text. */
export function findErrors(sources: Record<string, string>): FoundError[] {
  const index = new SourceIndex();
  for (const [path, source] of Object.entries(sources)) index.add(path, source);
  const thrown = index.callsTo('TrothError').map(({ arguments: [code, message] }) => ({ code, message }));
  const reported = index.objects.flatMap(({ properties }) => {
    const propertyNamed = (...keys: string[]): Node | undefined =>
      properties.flatMap((each) =>
        each.type === 'Property' && keys.includes(nameOf(each.key) ?? '') ? each.value : [],
      )[0];
    // Zod's issues have a `code` too.
    const code = propertyNamed('code');
    if (!code || (code.type === 'Literal' && code.value === 'custom')) return [];
    return { code, message: propertyNamed('message', 'detail', 'reason') };
  });
  return [...thrown, ...reported].flatMap(({ code, message }) => errorsAt(code, message, index, new Map()));
}
