// Translates the expectations on a table's columns and their types.

import type { LogicalType } from '../model.ts';
import { listOf, type Translator, toleranceOf } from './great-expectations-arguments.ts';
import { Untranslatable } from './translation.ts';

/** The names that Python, NumPy, Spark and SQL give to each kind of value. */
const typeNames: [LogicalType, RegExp][] = [
  ['integer', /^(u?int\d*|integer|(tiny|small|big|byte)int|long|short|byte)$/],
  ['number', /^(float\d*|double(_precision)?|real|decimal|numeric|number)$/],
  ['string', /^(str|string|n?text|n?(var)?char|unicode)$/],
  ['boolean', /^bool(ean)?$/],
  ['date', /^date$/],
  ['timestamp', /^(datetime(64.*)?|timestamp)$/],
];

/** Names that stand for a kind only in a list that has it: how pandas stores text, and some databases a boolean. */
const storedAs: Partial<Record<LogicalType, RegExp>> = {
  string: /^(object|o|dtype\('o'\))$/,
  boolean: /^(tinyint|bit)$/,
};

const kindOf = (name: string): LogicalType | undefined => typeNames.find(([, pattern]) => pattern.test(name))?.[0];

const ofType =
  (key: string): Translator =>
  (check, { where }) => {
    const names = listOf([check.take(key) ?? []].flat(), key).map(String);
    const bare = names.map((name) => name.toLowerCase().replace(/(?<=\d)dtype$|type$|_$/, ''));
    const storage = bare.map(kindOf).map((kind) => kind && storedAs[kind]);
    const kinds = new Set(bare.filter((name) => !storage.some((pattern) => pattern?.test(name))).map(kindOf));
    if (kinds.has('number')) kinds.delete('integer');
    const [logicalType] = kinds;
    if (!logicalType || kinds.size > 1) throw new Untranslatable(`no one type stands for ${names.join(', ')}`);
    if (where || toleranceOf(check)) throw new Untranslatable('a type holds for every row');
    check.declareType(check.take('column'), { logicalType });
    return [];
  };

export const schemaTranslators: Record<string, Translator> = {
  table_column_count_to_equal: (check) => [{ columns: check.take('value') }],
  table_columns_to_match_ordered_list: (check) => [{ columns: check.take('column_list'), match: 'ordered' }],
  table_columns_to_match_set: (check, { kwargs }) => {
    // It is true when absent, but false when null, which is how the profiler writes it.
    const isExact = check.take('exact_match') ?? !('exact_match' in kwargs);
    return [{ columns: check.take('column_set'), match: isExact ? 'only' : 'all' }];
  },
  column_to_exist: (check) => [{ columns: [check.take('column')] }],
  column_values_to_be_of_type: ofType('type_'),
  column_values_to_be_in_type_list: ofType('type_list'),
};
