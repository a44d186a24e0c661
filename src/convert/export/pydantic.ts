// Exports a contract as Pydantic models.

import { type Column, type Constraints, storedName } from '../../contract/model.ts';
import { exactNumber, isNumeral } from '../plain-data.ts';
import type { Coverage } from './coverage.ts';
import { Identifiers, plainName, typeName } from './names.ts';
import { type Exporter, indent, provenance } from './target.ts';
import { allowedJsonValues, valueType } from './value-type.ts';

const importsByName: Record<string, string[]> = {
  datetime: ['date', 'datetime', 'time'],
  decimal: ['Decimal'],
  ipaddress: ['IPv4Address', 'IPv6Address'],
  typing: ['Annotated', 'Any', 'Literal'],
  uuid: ['UUID'],
  pydantic: ['AnyUrl', 'AwareDatetime', 'BaseModel', 'ConfigDict', 'Field', 'NaiveDatetime'],
};

// Keywords, the names that annotations use, and what `BaseModel` defines: a field of such a name gets an alias.
const reserved = new Set([
  ...`False None True and as assert async await break class continue def del elif else except finally for from global
    if import in is lambda nonlocal not or pass raise return try while with yield bool bytes dict float int list str
    Config construct copy from_orm json parse_file parse_obj parse_raw schema schema_json update_forward_refs validate`.split(
    /\s+/,
  ),
  ...Object.values(importsByName).flat(),
]);

const formatTypes = new Map([
  ['uuid', 'UUID'],
  ['uri', 'AnyUrl'],
  ['ipv4', 'IPv4Address'],
  ['ipv6', 'IPv6Address'],
]);
const boundArguments = {
  minimum: 'ge',
  maximum: 'le',
  exclusiveMinimum: 'gt',
  exclusiveMaximum: 'lt',
  multipleOf: 'multiple_of',
} as const;

/** JSON's escapes mean the same in Python. */
const quoted = (text: string): string => JSON.stringify(text);
const literal = (value: unknown): string =>
  value === true ? 'True' : value === false ? 'False' : JSON.stringify(value);
const defined = (texts: (string | undefined)[]): string[] => texts.filter((text) => text !== undefined);

/** One Pydantic 2 model per table and per nested object. */
export const exportPydantic: Exporter = (contract, { coverage }) => {
  const module = new PythonModule(coverage);
  for (const table of contract.tables) {
    module.addClass(table.name, table.description, table.columns, coverage.keep(table, 'forbidsExtraColumns'));
  }
  return `${[`# ${provenance(contract)}\n${module.imports().join('\n')}`, ...module.classes].join('\n\n\n')}\n`;
};

class PythonModule {
  readonly classes: string[] = [];
  readonly #coverage: Coverage;
  readonly #classNames = new Identifiers(reserved);
  readonly #used = new Set<string>();

  constructor(coverage: Coverage) {
    this.#coverage = coverage;
  }

  imports(): string[] {
    return Object.entries(importsByName).flatMap(([module, names]) => {
      const used = names.filter((name) => this.#used.has(name));
      return used.length > 0 ? [`from ${module} import ${used.join(', ')}`] : [];
    });
  }

  addClass(name: string, description: string | undefined, columns: Column[], forbidsExtra = false): string {
    const className = this.#classNames.claim(typeName(name));
    const fieldNames = new Identifiers();
    const fields = columns.map((column) => this.#field(column, className, fieldNames));
    const settings = defined([
      forbidsExtra ? 'extra="forbid"' : undefined,
      // The default engine has no look-around and no back-references.
      columns.some(needsPythonRegex) ? 'regex_engine="python-re"' : undefined,
    ]);
    const sections = [
      description ? `""${quoted(description)}""` : '',
      settings.length > 0 ? `model_config = ${this.#use('ConfigDict')}(${settings.join(', ')})` : '',
      fields.join('\n'),
    ];
    const body = sections.filter(Boolean).join('\n\n') || 'pass';
    this.classes.push(`class ${className}(${this.#use('BaseModel')}):\n${indent(body, '    ')}`);
    return className;
  }

  #use(name: string): string {
    this.#used.add(name);
    return name;
  }

  #field(column: Column, owner: string, names: Identifiers): string {
    const stored = storedName(column);
    const plain = plainName(stored).replace(/^(_|model_)/, 'field_$1');
    const name = names.claim(reserved.has(plain) ? `${plain}_` : plain);
    const [type, checks] = this.#annotation(column, `${owner} ${column.name}`);
    const options = defined([
      name === stored ? undefined : `alias=${quoted(stored)}`,
      ...checks,
      column.description ? `description=${quoted(column.description)}` : undefined,
    ]);
    if (options.length === 0) return `${name}: ${type}${column.required ? '' : ' = None'}`;
    return `${name}: ${type} = ${this.#use('Field')}(${column.required ? '' : 'default=None, '}${options.join(', ')})`;
  }

  #annotation(column: Column, name: string): [type: string, checks: string[]] {
    const coverage = this.#coverage;
    coverage.keep(column, 'logicalType');
    const canBeLiteral = ['string', 'integer', 'boolean', 'any'].includes(valueType(column).kind);
    const values = coverage.write(column, 'allowedValues', () =>
      canBeLiteral ? allowedJsonValues(column) : undefined,
    );
    const [type, checks] = values
      ? [`${this.#use('Literal')}[${values.map(literal).join(', ')}]`, []]
      : this.#checkedType(column, name);
    this.#use(type);
    return type === 'Any' ? [type, []] : [coverage.keep(column, 'required') ? type : `${type} | None`, defined(checks)];
  }

  #checkedType(column: Column, name: string): [type: string, checks: (string | undefined)[]] {
    const coverage = this.#coverage;
    const option = (key: keyof Constraints, argument: string): string | undefined =>
      coverage.write(column, key, (value) => `${argument}=${literal(value)}`);
    const bounds = (write: (bound: string) => string | number | undefined): (string | undefined)[] =>
      Object.entries(boundArguments).map(([key, argument]) => {
        const value = coverage.write(column, key as keyof typeof boundArguments, write);
        return value === undefined ? undefined : `${argument}=${value}`;
      });
    switch (valueType(column).kind) {
      case 'string':
      case 'uuid': {
        const checks = [
          option('minLength', 'min_length'),
          option('maxLength', 'max_length'),
          option('pattern', 'pattern'),
        ];
        if (checks.some(Boolean)) return ['str', checks];
        return [coverage.write(column, 'format', (format) => formatTypes.get(format)) ?? 'str', []];
      }
      case 'bytes':
        return ['bytes', []];
      case 'integer':
        return ['int', bounds((bound) => (/^-?\d+$/.test(bound) ? String(BigInt(bound)) : undefined))];
      case 'float':
        return ['float', bounds(exactNumber)];
      case 'decimal': {
        const limits = bounds((bound) => (isNumeral(bound) ? `Decimal("${bound}")` : undefined));
        return ['Decimal', [...limits, option('precision', 'max_digits'), option('scale', 'decimal_places')]];
      }
      case 'boolean':
        return ['bool', []];
      case 'date':
        return [
          'date',
          bounds((bound) => (/^\d{4}-\d\d-\d\d$/.test(bound) ? `date.fromisoformat("${bound}")` : undefined)),
        ];
      case 'time':
        return ['time', []];
      case 'timestamp': {
        const zoned = coverage.keep(column, 'timezone');
        return [zoned === undefined ? 'datetime' : zoned ? 'AwareDatetime' : 'NaiveDatetime', []];
      }
      case 'array':
        return [
          `list[${this.#itemType(column.items, name)}]`,
          [option('minItems', 'min_length'), option('maxItems', 'max_length')],
        ];
      case 'object':
        if (column.properties?.length) return [this.addClass(name, undefined, column.properties), []];
        return [
          `dict[str, ${this.#use('Any')}]`,
          [option('minProperties', 'min_length'), option('maxProperties', 'max_length')],
        ];
      case 'any':
        return ['Any', []];
    }
  }

  #itemType(items: Column | undefined, name: string): string {
    if (!items) return this.#use('Any');
    const [type, checks] = this.#annotation(items, `${name} item`);
    return checks.length > 0 ? `${this.#use('Annotated')}[${type}, ${this.#use('Field')}(${checks.join(', ')})]` : type;
  }
}

function needsPythonRegex(column: Column): boolean {
  return (
    /\(\?<?[=!]|\\[1-9]/.test(column.pattern ?? '') || (column.items !== undefined && needsPythonRegex(column.items))
  );
}
