// The search for contracts.

import type { SearchHit } from '../../../registry/search.ts';
import { Card, Empty, Heading, Table } from '../components/blocks.tsx';
import { Pager } from '../components/pager.tsx';
import { contractPage, searchPage } from '../links.ts';
import type { DashboardPage } from '../page.ts';

export const search: DashboardPage = {
  path: searchPage(),
  section: 'Search',
  async render({ api, query, queries }) {
    const q = query('q');
    const { items, next } = await api.getPage<SearchHit>('/api/search', { q, cursor: query('cursor') });
    const body = (
      <>
        <Heading title="Search" below="Find contracts by name, table, column, owner or tag" />
        <Card>
          <form class="filters" autocomplete="off">
            <input
              class="grow"
              type="search"
              name="q"
              value={q}
              maxlength={500}
              aria-label="Search contracts"
              placeholder="customer_id"
            />
            <button type="submit">Search</button>
          </form>
          {items.length > 0 ? (
            <Table headings={['Contract', 'Owner|wide', ...(q ? ['Matched'] : [])]}>
              {items.map(({ name, title, owner, matches }) => (
                <tr>
                  <td>
                    <a class="name" href={contractPage(name)}>
                      {name}
                    </a>
                    {title && <small>{title}</small>}
                  </td>
                  <td class="wide">{owner ?? '–'}</td>
                  {q && (
                    <td>
                      {matches.map(({ kind, text }) => (
                        <span class="chip">
                          {kind} <strong>{text}</strong>
                        </span>
                      ))}
                    </td>
                  )}
                </tr>
              ))}
            </Table>
          ) : q ? (
            <Empty title={`Nothing matches “${q}”`}>Try fewer words, or a part of a word.</Empty>
          ) : (
            <Empty title="No contracts yet">
              <a href="/">Publish one</a>, and it can be found here.
            </Empty>
          )}
          <Pager cursors={queries('cursor')} next={next} href={(cursor) => searchPage({ q, cursor })} />
        </Card>
      </>
    );
    return { title: 'Search', body };
  },
};
