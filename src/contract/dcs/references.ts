// Follows DCS's `$ref`s.

import { describeError, TrothError } from '../../support/errors.ts';
import { formatProblem } from '../../support/problems.ts';
import type { YamlNode } from '../../support/yaml/node.ts';
import { parseYaml } from '../../support/yaml/parse.ts';
import { findProblems } from '../../support/yaml/problems.ts';
import { type DcsField, dcsField } from './schema.ts';

/** Reads a file that the file `from` refers to. */
export type ReadLinkedFile = (reference: string, from: string) => { text: string; location: string };

/** A field, or a definition that it refers to, with the document in which its own `$ref` is looked up. */
export interface Layer {
  node: YamlNode<DcsField | null | undefined>;
  root: YamlNode;
}

const longestChain = 20;

function follow(reference: string, root: YamlNode, readLinkedFile: ReadLinkedFile | undefined): Layer {
  const [file = '', pointer = ''] = reference.split('#');
  let document = root;
  if (file) {
    if (!readLinkedFile) throw new TrothError('invalid-reference', 'only a local contract can refer to another file');
    const { text, location } = readLinkedFile(file, root.place.file);
    document = parseYaml(text, location);
  }
  const path = pointer
    .split('/')
    .filter(Boolean)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
  if (document.at(path).value === undefined) throw new TrothError('invalid-reference', 'nothing is defined there');
  const node = document.at(path);
  const { problems } = findProblems(node, dcsField, { looseTypes: 'accept' });
  const fault = problems.find(({ code }) => code !== 'unknown-key');
  if (fault) throw new TrothError('invalid-reference', formatProblem(fault));
  return { node: node as Layer['node'], root: document };
}

/** The field and then each definition behind it, nearest first. `fault` says why the chain broke off. */
export function layersOf(
  field: Layer,
  readLinkedFile: ReadLinkedFile | undefined,
): { layers: Layer[]; fault?: string } {
  const layers = [field];
  for (let last = field; last.node.value?.$ref; ) {
    const reference = last.node.value.$ref;
    try {
      if (layers.length > longestChain) throw new TrothError('invalid-reference', 'the references form a loop');
      last = follow(reference, last.root, readLinkedFile);
      layers.push(last);
    } catch (error) {
      return { layers, fault: `The reference ${reference} cannot be followed: ${describeError(error)}` };
    }
  }
  return { layers };
}
