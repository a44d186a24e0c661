// Refuses a header that no contract could be inferred from.

import type { FileDataset } from '../engines/files/source.ts';
import { nameFiles } from '../formats/table/part.ts';
import { TrothError } from '../support/errors.ts';

/** Refuses names that no contract could tell apart, and a first row of data that was taken for names. */
export function refuseHeaderFaults({ parts }: FileDataset): void {
  for (const { cells, files, headerLine } of parts) {
    const place = { file: nameFiles(files), line: headerLine };
    const names = new Set<string>();
    for (const { name } of cells) {
      if (names.has(name)) throw new TrothError('data-ambiguous', `More than one column is named ${name}`, { place });
      if (name === '')
        throw new TrothError('data-ambiguous', 'A column has no name, so no contract can declare it', { place });
      names.add(name);
    }
    // Years and months may head columns, but hardly the first.
    const isValue = (name: string): boolean => /^-?[\d.,/: -]+$/.test(name);
    if (
      headerLine !== undefined &&
      isValue(cells[0]?.name ?? '') &&
      [...names].filter(isValue).length * 2 >= names.size
    ) {
      throw new TrothError('data-unreadable', 'The first row holds values, not the names of columns', {
        place,
        hint: 'Add a header row.',
      });
    }
  }
}
