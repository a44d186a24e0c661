/** Parses source files, and answers what a name refers to and who calls a function. */
import { parseAst, type Vite } from 'vitest/node';

export type Node = Vite.ESTree.Node;
export type FunctionNode = Vite.ESTree.Function | Vite.ESTree.ArrowFunctionExpression;
export type Call = Vite.ESTree.CallExpression | Vite.ESTree.NewExpression;

/** What an identifier stands for: a constant's value, or a function's parameter. */
export type Definition = { value: Node } | { owner: FunctionNode; position: number };

const isNode = (value: unknown): value is Node => typeof value === 'object' && value !== null && 'type' in value;

const isFunction = (node: Node): node is FunctionNode =>
  node.type === 'FunctionDeclaration' || node.type === 'FunctionExpression' || node.type === 'ArrowFunctionExpression';

/** The last name in `a`, `a.b` or `this.#b`. */
export function nameOf(node: Node | null | undefined): string | undefined {
  if (node?.type === 'Identifier' || node?.type === 'PrivateIdentifier') return node.name;
  if (node?.type === 'MemberExpression') return node.computed ? undefined : nameOf(node.property);
  if (node?.type === 'AssignmentPattern') return nameOf(node.left);
  return undefined;
}

export class SourceIndex {
  readonly objects: Vite.ESTree.ObjectExpression[] = [];
  readonly #parents = new Map<Node, Node>();
  readonly #calls = new Map<string, Call[]>();

  add(path: string, source: string): void {
    this.#visit(parseAst(source, { lang: path.endsWith('x') ? 'tsx' : 'ts' }, path));
  }

  /** Calls of a function or constructor, including `super(…)` in its subclasses. */
  callsTo(name: string): Call[] {
    return this.#calls.get(name) ?? [];
  }

  /** Calls in the function's own file or in one that imports it. Without types, a method is known only by its name. */
  callersOf(callee: FunctionNode, { anyMethod }: { anyMethod: boolean }): Call[] {
    const holder = this.#parents.get(callee);
    let name = holder?.type === 'VariableDeclarator' ? nameOf(holder.id) : nameOf(callee.id);
    if (holder?.type === 'MethodDefinition') {
      name = nameOf(holder.kind === 'constructor' ? this.#classOf(holder)?.id : holder.key);
    }
    if (name === undefined) return [];
    const home = this.#fileOf(callee);
    const isOpen = anyMethod && holder?.type === 'MethodDefinition';
    return this.callsTo(name).filter((call) => isOpen || this.#fileOf(call) === home || this.#imports(call, name));
  }

  definitionOf(use: Node & { name: string }): Definition | undefined {
    for (const scope of this.#ancestors(use)) {
      if (isFunction(scope)) {
        const position = scope.params.findIndex((parameter) => nameOf(parameter) === use.name);
        if (position >= 0) return { owner: scope, position };
      }
      if (scope.type !== 'Program' && scope.type !== 'BlockStatement') continue;
      for (const statement of scope.body) {
        const declared = statement.type === 'ExportNamedDeclaration' ? statement.declaration : statement;
        if (declared?.type !== 'VariableDeclaration') continue;
        const value = declared.declarations.find(({ id }) => nameOf(id) === use.name)?.init;
        if (value) return declared.kind === 'const' ? { value } : undefined;
      }
    }
    return undefined;
  }

  #visit(node: Node): void {
    if (node.type === 'ObjectExpression') this.objects.push(node);
    if (node.type === 'CallExpression' || node.type === 'NewExpression') {
      const name = nameOf(node.callee.type === 'Super' ? this.#classOf(node)?.superClass : node.callee);
      if (name && !this.#calls.get(name)?.push(node)) this.#calls.set(name, [node]);
    }
    for (const value of Object.values(node)) {
      for (const child of Array.isArray(value) ? value : [value]) {
        if (!isNode(child)) continue;
        this.#parents.set(child, node);
        this.#visit(child);
      }
    }
  }

  #ancestors(node: Node): Node[] {
    const parent = this.#parents.get(node);
    return parent ? [parent, ...this.#ancestors(parent)] : [];
  }

  #classOf(node: Node): Vite.ESTree.Class | undefined {
    return this.#ancestors(node).find(
      (ancestor): ancestor is Vite.ESTree.Class => ancestor.type === 'ClassDeclaration',
    );
  }

  #fileOf(node: Node): Vite.ESTree.Program | undefined {
    return this.#ancestors(node).find((ancestor) => ancestor.type === 'Program');
  }

  #imports(node: Node, name: string): boolean {
    return (this.#fileOf(node)?.body ?? []).some(
      (statement) =>
        statement.type === 'ImportDeclaration' && statement.specifiers.some(({ local }) => local.name === name),
    );
  }
}
