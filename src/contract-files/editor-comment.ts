// The comment that turns on completion in editors.

import { existsSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';

/**
 * Puts the line that turns on completion in editors above the YAML that is to be saved as `file`. `kind` names one of
 * the package's schemas. The file will be committed, so there is a line only where Troth is a dependency of the
 * project, and the same relative path holds in every checkout.
 */
export function withSchemaComment(text: string, kind: string, file: string | undefined): string {
  if (file === undefined) return text;
  const home = dirname(resolve(file));
  for (let folder = home; folder !== dirname(folder); folder = dirname(folder)) {
    const schema = join(folder, 'node_modules', 'troth', 'schemas', `${kind}.schema.json`);
    if (existsSync(schema))
      return `# yaml-language-server: $schema=${relative(home, schema).replaceAll(sep, '/')}\n${text}`;
    if (existsSync(join(folder, '.git'))) break;
  }
  return text;
}
