import { join } from 'node:path';
import { test } from 'vitest';
import { openSqlite } from '../../src/store/sqlite.ts';
import { folderWith } from '../support/cli.ts';
import { expectFailuresToSurviveUpgrade } from './upgraded-failures.ts';

test('what was failing before incidents is failing after the upgrade', async () => {
  await expectFailuresToSurviveUpgrade(await openSqlite(join(folderWith(), 'troth.db')));
});
