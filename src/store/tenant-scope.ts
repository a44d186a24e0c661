// Confines queries to one tenant.

import {
  AliasNode,
  AndNode,
  BinaryOperationNode,
  ColumnNode,
  type DeleteQueryNode,
  IdentifierNode,
  type InsertQueryNode,
  type JoinNode,
  type KyselyPlugin,
  OnNode,
  type OperationNode,
  OperationNodeTransformer,
  OperatorNode,
  ParensNode,
  PrimitiveValueListNode,
  ReferenceNode,
  type SelectQueryNode,
  TableNode,
  type UpdateQueryNode,
  ValueListNode,
  ValueNode,
  ValuesNode,
  WhereNode,
} from 'kysely';

const tenantColumn = ColumnNode.create('tenant_id');
const scopedKinds = new Set(['SelectQueryNode', 'InsertQueryNode', 'UpdateQueryNode', 'DeleteQueryNode']);

/**
 * The one place where queries are confined to a tenant. Every table that a query names, at any depth, is filtered
 * on `tenant_id`, and every inserted row gets it. What cannot be confined, such as a raw statement, is refused.
 */
export function tenantScope(tenant: string): KyselyPlugin {
  return {
    transformQuery({ node }) {
      if (!scopedKinds.has(node.kind)) throw unscopable(node.kind);
      return new TenantTransformer(tenant).transformNode(node);
    },
    transformResult: async ({ result }) => result,
  };
}

const unscopable = (what: string): Error => new Error(`${what} cannot be confined to a tenant`);

class TenantTransformer extends OperationNodeTransformer {
  readonly #tenant: string;

  constructor(tenant: string) {
    super();
    this.#tenant = tenant;
  }

  protected override transformSelectQuery(original: SelectQueryNode): SelectQueryNode {
    const node = super.transformSelectQuery(original);
    return { ...node, where: this.#where(node.where, node.from?.froms ?? []) };
  }

  protected override transformUpdateQuery(original: UpdateQueryNode): UpdateQueryNode {
    const node = super.transformUpdateQuery(original);
    return { ...node, where: this.#where(node.where, [node.table, ...(node.from?.froms ?? [])]) };
  }

  protected override transformDeleteQuery(original: DeleteQueryNode): DeleteQueryNode {
    const node = super.transformDeleteQuery(original);
    return { ...node, where: this.#where(node.where, [...node.from.froms, ...(node.using?.tables ?? [])]) };
  }

  protected override transformJoin(original: JoinNode): JoinNode {
    const node = super.transformJoin(original);
    if (node.joinType !== 'InnerJoin' && node.joinType !== 'LeftJoin') throw unscopable(node.joinType);
    const condition = this.#narrow(node.on?.on, [node.table]);
    return { ...node, on: condition && OnNode.create(condition) };
  }

  protected override transformInsertQuery(original: InsertQueryNode): InsertQueryNode {
    const node = super.transformInsertQuery(original);
    const { columns = [], values, onConflict } = node;
    if (!values || !ValuesNode.is(values)) throw unscopable('An insert without values');
    if (columns.some(({ column }) => column.name === 'tenant_id')) throw unscopable('An insert that names its tenant');
    const rows = values.values.map((row) =>
      PrimitiveValueListNode.is(row)
        ? PrimitiveValueListNode.create([...row.values, this.#tenant])
        : ValueListNode.create([...row.values, ValueNode.create(this.#tenant)]),
    );
    return {
      ...node,
      columns: [...columns, tenantColumn],
      values: ValuesNode.create(rows),
      onConflict: onConflict?.updates
        ? { ...onConflict, updateWhere: this.#where(onConflict.updateWhere, [node.into]) }
        : onConflict,
    };
  }

  #where(where: WhereNode | undefined, sources: readonly (OperationNode | undefined)[]): WhereNode | undefined {
    const condition = this.#narrow(where?.where, sources);
    return condition && WhereNode.create(condition);
  }

  #narrow(
    condition: OperationNode | undefined,
    sources: readonly (OperationNode | undefined)[],
  ): OperationNode | undefined {
    let narrowed: OperationNode | undefined = condition && ParensNode.create(condition);
    for (const table of sources.map(tableOf)) {
      if (!table) continue;
      const column = ReferenceNode.create(tenantColumn, table);
      const own = BinaryOperationNode.create(column, OperatorNode.create('='), ValueNode.create(this.#tenant));
      narrowed = narrowed ? AndNode.create(own, narrowed) : own;
    }
    return narrowed;
  }
}

/** The name by which a query knows a table. A subquery has none: it was confined on its own. */
function tableOf(source: OperationNode | undefined): TableNode | undefined {
  if (!source || TableNode.is(source)) return source;
  if (AliasNode.is(source) && source.node.kind === 'SelectQueryNode') return undefined;
  if (AliasNode.is(source) && TableNode.is(source.node) && IdentifierNode.is(source.alias)) {
    return TableNode.create(source.alias.name);
  }
  throw unscopable('A raw source');
}
