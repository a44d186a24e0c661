// Makes a dataset of a table on any engine.

import { Fields } from '../checks/shape.ts';
import { explainBySql, measureBySql, type Shortcut } from './measure.ts';
import type { Target } from './probes.ts';
import { fillPlaceholders } from './rule-sql.ts';
import type { Dataset } from './source.ts';

export type TableOnEngine = Omit<Target, 'fields'> & Pick<Dataset, 'location' | 'notes' | 'shape'>;

export function targetOf(found: TableOnEngine): Target {
  return { ...found, fields: new Fields(found.table, found.shape) };
}

/** All that an engine must do is find the table; measuring it is the same everywhere. */
export function sqlDataset(found: TableOnEngine, shortcut?: Shortcut): Dataset {
  const { location, notes, shape, relation, dialect, driver, placeholders } = found;
  const target = targetOf(found);
  return {
    location,
    notes,
    shape,
    relation,
    dialect,
    driver,
    placeholders,
    measure: (requests, options) => measureBySql(requests, target, options, shortcut),
    explain: (requests, options) => explainBySql(requests, target, options),
    async query(written) {
      const sql = fillPlaceholders(written, target.placeholders);
      await driver.assertReadOnly(sql);
      const { names, rows } = await driver.query(sql, { untrusted: true });
      return rows.map((row) => Object.fromEntries(names.map((name, index) => [name, row[index]])));
    },
  };
}
