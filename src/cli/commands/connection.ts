// `troth connection`: manages stored connections.

import { readFileSync } from 'node:fs';
import { loadSettings } from '../../config/load-settings.ts';
import { expandVariables } from '../../config/variables.ts';
import { connectionTypes } from '../../connections/connection-types.ts';
import { createConnection, listConnections } from '../../connections/connections.ts';
import { deleteConnection } from '../../products/delete-connection.ts';
import { storeExists } from '../../store/locate-store.ts';
import { parseYaml } from '../../support/yaml/parse.ts';
import { defineCommand, printJson } from '../define-command.ts';
import { withProducts } from '../products/local-context.ts';
import { remoteOf, serverOption } from '../products/remote.ts';
import { textTable } from '../products/text-table.ts';

interface CreateFlags {
  name: string;
  connectorType: string;
  config: string;
  replace?: boolean;
}

export const main = defineCommand(
  'connection',
  [
    `troth connection create --name orders --connector-type file --config '{"path": "data/orders.csv"}'`,
    `troth connection create --name shop --connector-type http --config '{"base_url": "https://shop.example.com", "token": "\${SHOP_TOKEN}"}'`,
    'troth connection list',
    'troth connection delete orders',
  ],
  (command) => {
    const print = (result: unknown, text: string): void =>
      command.opts().json ? printJson(result) : void process.stdout.write(text);
    command.addOption(serverOption());
    command
      .command('create')
      .description('store a connection, encrypted')
      .requiredOption('--name <name>', "what an input's connector_ref calls it")
      .requiredOption('--connector-type <type>', connectionTypes.join(', '))
      .requiredOption('--config <json>', 'its settings, or - to read them from stdin; ${VARIABLE} is filled in')
      .option('--replace', 'replace a connection of this name')
      .action(async ({ name, connectorType: type, config: written, replace }: CreateFlags) => {
        const { value } = parseYaml(written === '-' ? readFileSync(0, 'utf8') : written, '--config');
        const config = expandVariables(value, loadSettings());
        const [remote, request] = [await remoteOf(command.opts()), { name, type, config, replace }];
        const created = await (remote?.createConnection(request) ??
          withProducts((context) => createConnection(context, request), { creates: true }));
        print(created, `Stored the ${created.type} connection ${name}\n`);
      });
    command
      .command('list')
      .description('show the connections, without their secrets')
      .action(async () => {
        const remote = await remoteOf(command.opts());
        const connections = await (remote?.listConnections() ??
          (storeExists(loadSettings()) ? withProducts(listConnections) : []));
        const rows = connections.map(({ name, type, config }) => [name, type, JSON.stringify(config)]);
        print(connections, textTable(['name', 'type', 'config'], rows));
      });
    command
      .command('delete')
      .description('remove a connection that no deployed product uses')
      .argument('<name>')
      .action(async (name: string) => {
        const remote = await remoteOf(command.opts());
        await (remote?.deleteConnection(name) ?? withProducts((context) => deleteConnection(context, name)));
        print({ deleted: name }, `Deleted the connection ${name}\n`);
      });
  },
);
