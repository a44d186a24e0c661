// Follows the paging in an API's JSON replies.

import { longestListIn, pagingSigns } from '../../http/paging-signs.ts';
import { TrothError } from '../../support/errors.ts';
import type { DataFile, FileRequest } from '../data-file.ts';
import { readTextPieces } from '../text-bytes.ts';
import { textOption } from '../text-option.ts';

const largestPage = 256 * 2 ** 20;

/** Undefined for text that is not one JSON document, and for a list unless `wantsList`. */
async function documentIn(file: DataFile, encoding: string | undefined, wantsList: boolean): Promise<unknown> {
  let text = '';
  for await (const piece of readTextPieces(file, encoding)) {
    const isStart = text === '';
    text += isStart ? piece.trimStart() : piece;
    const isOtherShape = isStart && text !== '' && !(wantsList ? /^[[{]/ : /^\{/).test(text);
    const hasRecordPerLine = /\}\s*\n\{/.test(piece);
    if (isOtherShape || hasRecordPerLine || text.length > largestPage) return undefined;
  }
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Follows what the JSON replies of one API say about further pages. It never ends on a reply that says there are more. */
export class BodyPaging {
  readonly #request: FileRequest;
  #records = 0;

  constructor(request: FileRequest) {
    this.#request = request;
  }

  /** `link` is the next page by the reply's `Link` header. */
  async next(page: DataFile, url: URL, headers: Headers, link: string | undefined): Promise<string | undefined> {
    const isCounted = [...headers.keys()].some((name) => /^x-.*(total|next)/.test(name));
    const body = await documentIn(page, textOption(this.#request, 'encoding'), isCounted);
    if (body === undefined) return link;
    const before = this.#records;
    const count = Array.isArray(body) ? body.length : longestListIn(body);
    this.#records += count;
    if (link) return link;

    const signs = pagingSigns(body, headers, Array.isArray(body) ? count : undefined, before);
    const { pointer, total } = signs;
    const more = signs.more ?? (total && !signs.isLast && total.count > this.#records ? total.key : undefined);
    if (more === undefined) return undefined;
    const parameter = textOption(this.#request, 'cursorParameter');
    let next = pointer !== undefined && /^(https?:\/\/|\/.*\?|\?)/i.test(pointer) ? new URL(pointer, url) : undefined;
    if (!next && pointer !== undefined && parameter !== undefined) {
      next = new URL(url);
      next.searchParams.set(parameter, pointer);
    }
    // A feed that has been read to its end answers with no records and the same cursor.
    if (next) return count === 0 && next.href === url.href ? undefined : next.href;
    const remedy =
      pointer === undefined
        ? 'Load it with troth run, and test the result'
        : "Set the server's cursorParameter to the query parameter that takes the cursor";
    throw new TrothError('paging-incomplete', `${page.name} is not the whole list: "${more}" says that there is more`, {
      hint: `${remedy}; or set firstPageOnly to check this reply alone.`,
    });
  }
}
