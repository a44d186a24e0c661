// Opens the object store at a path or a URL.

import type { StoreAccess } from './data-file.ts';
import { localPathOf } from './local-files.ts';
import { LocalStore } from './local-store.ts';
import { isRemote, type ObjectStore } from './object-store.ts';

/** The store whose root is this folder or URL. Nothing is read or created yet. */
export async function openObjectStore(location: string, access: StoreAccess): Promise<ObjectStore> {
  if (!isRemote(location)) return new LocalStore(localPathOf(location));
  const { RemoteStore } = await import('./remote/remote-store.ts');
  return RemoteStore.open(location, access);
}
