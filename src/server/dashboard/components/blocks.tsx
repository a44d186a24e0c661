// The pieces that every page is built from.

import type { Child, FC, PropsWithChildren } from 'hono/jsx';
import { formatAge, formatInstant } from '../format.ts';
import { searchPage } from '../links.ts';

export const Heading: FC<PropsWithChildren<{ title: Child; above?: Child; below?: Child }>> = ({
  title,
  above,
  below,
  children,
}) => (
  <div class="heading">
    <div>
      {above && <p class="crumbs">{above}</p>}
      <h1>{title}</h1>
      {below && <p class="muted">{below}</p>}
    </div>
    {children}
  </div>
);

export const Card: FC<PropsWithChildren<{ title?: Child; aside?: Child }>> = ({ title, aside, children }) => (
  <section class="card">
    {title && (
      <header>
        <h2>{title}</h2>
        {aside && <div class="muted">{aside}</div>}
      </header>
    )}
    {children}
  </section>
);

/** Says what to do next, with the command that does it. */
export const Empty: FC<PropsWithChildren<{ title: string; command?: string }>> = ({ title, command, children }) => (
  <div class="empty">
    <h3>{title}</h3>
    <p class="muted">{children}</p>
    {command && <pre>{command}</pre>}
  </div>
);

/** A heading may end in classes: `Rows|number wide`. A `wide` column is left out on a phone. */
export const Table: FC<PropsWithChildren<{ headings: string[] }>> = ({ headings, children }) => (
  <div class="scroll">
    <table>
      <thead>
        <tr>
          {headings.map((heading) => {
            const [text, classes] = heading.split('|');
            return (
              <th scope="col" class={classes}>
                {text}
              </th>
            );
          })}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  </div>
);

/** Facts with no value are left out. */
export const Facts: FC<{ facts: Record<string, Child>; inline?: boolean }> = ({ facts, inline }) => (
  <dl class={inline ? 'facts inline' : 'facts'}>
    {Object.entries(facts)
      .filter(([, value]) => value || value === 0)
      .map(([label, value]) => (
        <div>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
  </dl>
);

export const Age: FC<{ at: string }> = ({ at }) => (
  <time datetime={at} title={formatInstant(at)}>
    {formatAge(at)}
  </time>
);

export const Tags: FC<{ tags: string[] }> = ({ tags }) => (
  <>
    {tags.map((tag) => (
      <a class="chip" href={searchPage({ q: tag })}>
        {tag}
      </a>
    ))}
  </>
);
