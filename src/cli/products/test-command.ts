// The body of `test` for data products.

import { errorCheck, newRun } from '../../checks/outcome.ts';
import type { Run } from '../../checks/run.ts';
import type { Settings } from '../../config/settings.ts';
import { filesInFolder } from '../../products/manifest/product-files.ts';
import { loadProduct } from '../../products/manifest/read-product.ts';
import { testProduct } from '../../products/test-product.ts';
import { withLocalWorkspace } from '../../products/validate/validate-folders.ts';
import type { ContractSource } from '../../sdk/test-contracts.ts';
import { defaultTenant } from '../../store/open-store.ts';
import { TrothError } from '../../support/errors.ts';
import { interrupted } from '../define-command.ts';
import { logLine } from './local-context.ts';

/** A run for each product's fixtures and contract tests. Among several, those that have no tests are left out. */
export async function productTests(folders: string[], settings: Settings): Promise<ContractSource[]> {
  const runs = await testFolders(folders, settings);
  const tested = runs.filter(({ checks }) => checks[0]?.diagnostics?.code !== 'no-tests');
  return (tested.length > 0 ? tested : runs).map((run) => ({ location: run.contractLocation ?? '', run }));
}

function testFolders(folders: string[], settings: Settings): Promise<Run[]> {
  const host = { tenant: defaultTenant, settings, runsCode: true, log: logLine, signal: interrupted };
  return withLocalWorkspace(folders, settings, async (workspace) => {
    const runs: Run[] = [];
    for (const folder of folders) {
      try {
        runs.push(await testProduct(loadProduct(filesInFolder(folder)), workspace, host));
      } catch (error) {
        if (!(error instanceof TrothError)) throw error;
        runs.push(newRun([errorCheck('Read the product', error)], { contractLocation: folder }));
      }
    }
    return runs;
  });
}
