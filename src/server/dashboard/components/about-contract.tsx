// The card that says who stands behind a contract, who reads it and where to ask.

import { raw } from 'hono/html';
import type { Child, FC } from 'hono/jsx';
import { documentationOf } from '../../../contract/documentation.ts';
import type { Consumer, Party } from '../../../contract/model.ts';
import type { ProductDetail } from '../../../serving/catalog/shapes.ts';
import { badgeSvg } from '../../badge-svg.ts';
import { formatDuration } from '../format.ts';
import { productPage } from '../links.ts';
import { Card, Facts, Tags } from './blocks.tsx';
import type { ShownContract } from './contract-heading.tsx';

/** A link only where it leads to a web page or a mailbox. */
function linkTo(address: string): Child {
  if (/^(https?:\/\/|mailto:)/i.test(address)) return <a href={address}>{address.replace(/^mailto:/i, '')}</a>;
  if (!/^[^\s@]+@[^\s@]+$/.test(address)) return address;
  return <a href={`mailto:${encodeURIComponent(address).replace('%40', '@')}`}>{address}</a>;
}

const entry = (name: Child, address: string | undefined, note?: string): Child => (
  <div>
    {name}
    {address && <small>{linkTo(address)}</small>}
    {note && <small>{note}</small>}
  </div>
);

const party = ({ team, email }: { [Key in keyof Party]: string | undefined }): Child => entry(team, email);
const consumer = ({ name, url, team, email }: Consumer): Child =>
  name ? entry(name, url, team ?? email) : party({ team, email });
const productLink = (name: string): Child => entry(<a href={productPage(name)}>{name}</a>, undefined);
const unlessEmpty = (entries: Child[] = []): Child => (entries.length > 0 ? entries : undefined);

interface AboutProps extends ShownContract {
  publicUrl: string;
  /** The product whose contract this is. */
  product: ProductDetail | undefined;
}

export const AboutContract: FC<AboutProps> = ({ health, contract, publicUrl, product }) => {
  const { contacts = [], support = [], usage, limitations } = contract ? documentationOf(contract) : {};
  const others = contacts.filter(({ name, username }) => name || username !== contract?.owner?.email);
  const consumers = [...(contract?.consumers.map(consumer) ?? []), ...(product?.downstream.map(productLink) ?? [])];
  return (
    <Card title="About">
      <Facts
        facts={{
          Product: product && productLink(product.name),
          Owner: contract?.owner ? party(contract.owner) : contacts.length === 0 && 'None named',
          Contacts: unlessEmpty(
            others.map(({ name, username, role }) => entry([name, role].filter(Boolean).join(', '), username)),
          ),
          Support: unlessEmpty(support.map(({ channel, url, description }) => entry(channel, url, description))),
          Consumers: unlessEmpty(consumers) ?? 'None named',
          Usage: usage,
          Limitations: limitations,
          Domain: contract?.domain,
          Status: contract?.status,
          'Expected run': contract?.expectedRunSeconds
            ? `every ${formatDuration(contract.expectedRunSeconds * 1000)}`
            : undefined,
          Tags: contract?.tags.length ? <Tags tags={contract.tags} /> : undefined,
          Badge: (
            <details>
              <summary>{raw(badgeSvg(health.state))}</summary>
              <pre class="wrap">{`![data contract](<${publicUrl}${health.badge_path}>)`}</pre>
            </details>
          ),
        }}
      />
    </Card>
  );
};
