// Translates Great Expectations' expectations, from version 0.x and 1.x suites.

import { isRecord } from '../../support/records.ts';
import { aggregateTranslators } from './great-expectations-aggregates.ts';
import { allOf, rowCondition } from './great-expectations-conditions.ts';
import { rowTranslators } from './great-expectations-rows.ts';
import { schemaTranslators } from './great-expectations-schema.ts';
import { CheckWriter, type Mapping, type Translation, Untranslatable } from './translation.ts';

const translators = new Map(Object.entries({ ...schemaTranslators, ...rowTranslators, ...aggregateTranslators }));

/** They shape the report, or say how the other arguments were found. */
const describing = ['batch_id', 'result_format', 'catch_exceptions', 'include_config', 'auto', 'profiler_config'];
/** They change nothing while they are false. */
const switches = ['parse_strings_as_datetimes', 'allow_cross_type_comparisons'];

function translateExpectation(written: unknown): Translation {
  const { type, expectation_type, severity, description, ...more } = isRecord(written) ? written : ({} as Mapping);
  const kwargs = isRecord(more.kwargs) ? more.kwargs : {};
  const name = String(type ?? expectation_type);
  const columns = [kwargs.column, kwargs.column_A, kwargs.column_B].filter((column) => typeof column === 'string');
  const label = columns.length > 0 ? `${name}(${columns.join(', ')})` : name;
  const check = new CheckWriter(kwargs);
  return check.translate({ label }, () => {
    const translator = translators.get(name.replace(/^expect_/, '').toLowerCase());
    if (!translator) throw new Untranslatable('this expectation has no equivalent');
    if (Object.values(kwargs).some((value) => isRecord(value) && '$PARAMETER' in value))
      throw new Untranslatable('it has a suite parameter');
    for (const key of [...describing, ...switches.filter((each) => kwargs[each] === false)]) check.take(key);
    const info = {
      description: typeof description === 'string' ? description : label,
      ...((severity === 'warning' || severity === 'info') && { severity: 'warning' }),
    };
    const condition = rowCondition(check);
    for (const { where: own, ...implementation } of translator(check, { kwargs, where: condition })) {
      const where = 'query' in implementation ? undefined : allOf(condition, own);
      check.addTrothRule({ ...implementation, ...(where && { where }) }, info);
    }
  });
}

/** Takes a suite, a list of expectations or one expectation. */
export function translateExpectations(document: unknown): Translation[] {
  const listed = isRecord(document) && Array.isArray(document.expectations) ? document.expectations : document;
  const seen = new Map<string, number>();
  // Repeats are numbered, as the list of what is left out shows equal lines once.
  return [listed].flat().map((written) => {
    const translation = translateExpectation(written);
    const count = (seen.get(translation.label) ?? 0) + 1;
    seen.set(translation.label, count);
    return count === 1 ? translation : { ...translation, label: `${translation.label} #${count}` };
  });
}
