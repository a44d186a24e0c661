// The parts of an OpenAPI document that the API page reads, and a body's fields as a flat list.

export interface Schema {
  $ref?: string;
  type?: string | string[];
  description?: string;
  enum?: unknown[];
  default?: unknown;
  example?: unknown;
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  allOf?: Schema[];
  anyOf?: Schema[];
  oneOf?: Schema[];
}

export type Content = Record<string, { schema?: Schema; example?: unknown }>;

export interface Parameter {
  name: string;
  in: string;
  required?: boolean;
  description?: string;
  schema?: Schema;
  example?: unknown;
}

export interface Operation {
  tags?: string[];
  summary?: string;
  description?: string;
  'x-role'?: string;
  parameters?: Parameter[];
  requestBody?: { description?: string; content: Content };
  responses: Record<string, { description: string; content?: Content }>;
}

export interface ApiDocument {
  paths: Record<string, Record<string, Operation>>;
  components: { schemas: Record<string, Schema> };
}

export interface Field {
  /** Such as `checks[].result`. */
  path: string;
  type: string;
  required: boolean;
  description: string | undefined;
}

/** With its reference followed and its `allOf` merged. */
export function resolved(schema: Schema, document: ApiDocument): Schema {
  const { $ref, allOf = [], ...own } = schema;
  const named = $ref === undefined ? [] : (document.components.schemas[$ref.slice($ref.lastIndexOf('/') + 1)] ?? []);
  const parts = [...[named, allOf].flat().map((part) => resolved(part, document)), own];
  return Object.assign({}, ...parts, {
    properties: Object.assign({}, ...parts.map((part) => part.properties)),
    required: parts.flatMap((part) => part.required ?? []),
  });
}

/** `integer, default 50`, or `"json" | "csv"`. */
export function describeType(written: Schema, document: ApiDocument): string {
  const schema = resolved(written, document);
  const choices =
    schema.enum?.map((value) => JSON.stringify(value)) ??
    (schema.anyOf ?? schema.oneOf)?.map((choice) => describeType(choice, document)) ??
    [schema.type ?? 'any']
      .flat()
      .map((type) => (type === 'array' ? `list of ${describeType(schema.items ?? {}, document)}` : type));
  const usual = schema.default === undefined ? '' : `, default ${JSON.stringify(schema.default)}`;
  return choices.join(' | ') + usual;
}

/** Every field, optional ones too, parents first. */
export function fieldsOf(written: Schema, document: ApiDocument, parent = ''): Field[] {
  const { items, properties = {}, required = [], anyOf, oneOf } = resolved(written, document);
  if (items) return fieldsOf(items, document, `${parent}[]`);
  const own = Object.entries(properties).flatMap(([name, schema]) => {
    const path = parent ? `${parent}.${name}` : name;
    const { description } = resolved(schema, document);
    const field = { path, type: describeType(schema, document), required: required.includes(name), description };
    return [field, ...fieldsOf(schema, document, path)];
  });
  return [...own, ...(anyOf ?? oneOf ?? []).flatMap((choice) => fieldsOf(choice, document, parent))];
}
