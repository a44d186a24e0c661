// Validates the products in folders.

import type { Settings } from '../../config/settings.ts';
import { type ConnectionSummary, listConnections } from '../../connections/connections.ts';
import { storeExists } from '../../store/locate-store.ts';
import { withLocalContext } from '../context.ts';
import { Deployments } from '../deployments.ts';
import { filesInFolder } from '../manifest/product-files.ts';
import { earlierProduct } from './earlier-product.ts';
import { type ValidateOptions, validateProducts } from './validate-products.ts';
import type { Validation } from './validation.ts';
import { Workspace, withSiblings } from './workspace.ts';

/** Lends `work` these folders, their siblings and whatever is deployed locally. It never creates a store. */
export function withLocalWorkspace<Result>(
  folders: string[],
  settings: Settings,
  work: (workspace: Workspace, connections: ConnectionSummary[]) => Promise<Result>,
): Promise<Result> {
  const siblings = withSiblings(folders);
  if (!storeExists(settings)) return work(new Workspace(siblings), []);
  return withLocalContext({ settings }, async (context) =>
    work(new Workspace(siblings, await Deployments.open(context.db)), await listConnections(context)),
  );
}

export interface FolderOptions extends Pick<ValidateOptions, 'mode'> {
  settings: Settings;
  /** A folder or git ref that holds the earlier version. */
  against?: string | undefined;
}

export function validateFolders(folders: string[], { mode, settings, against }: FolderOptions): Promise<Validation[]> {
  const earlier: ValidateOptions['earlier'] =
    against === undefined ? undefined : (product) => earlierProduct(product, against);
  return withLocalWorkspace(folders, settings, (workspace, connections) =>
    validateProducts(folders.map(filesInFolder), {
      mode,
      workspace,
      connections,
      earlier,
      python: settings.get('TROTH_PYTHON'),
    }),
  );
}
