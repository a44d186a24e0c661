// Gets a short-lived database login for an AWS identity.

import { awsApi, jsonAction } from '../../storage/remote/aws-api.ts';
import { awsRegion } from '../../storage/remote/aws-signature.ts';
import { TrothError } from '../../support/errors.ts';
import { rememberSecret } from '../../support/secrets.ts';
import { xmlRecords } from '../../support/xml.ts';
import { connectionFailure } from '../common/failures.ts';
import type { ServerSettings } from '../common/server-settings.ts';

interface Login {
  user: string | undefined;
  password: string | undefined;
}

async function serverlessLogin(
  workgroupName: string,
  dbName: string,
  region: string,
  settings: ServerSettings,
): Promise<Login> {
  const call = await awsApi('redshift-serverless', region, settings.scope, settings.get('ENDPOINT_URL'));
  const request = { workgroupName, dbName, durationSeconds: settings.number('DURATION_SECONDS') };
  const { dbUser, dbPassword } = JSON.parse(
    await call(jsonAction('RedshiftServerless.GetCredentials'), JSON.stringify(request)),
  );
  return { user: dbUser, password: dbPassword };
}

/** As the named database user, or else as the one that stands for the AWS identity. */
async function clusterLogin(
  cluster: string,
  database: string,
  region: string,
  settings: ServerSettings,
): Promise<Login> {
  const user = settings.get('DB_USER') ?? settings.get('USERNAME');
  const Action = user ? 'GetClusterCredentials' : 'GetClusterCredentialsWithIAM';
  const form = new URLSearchParams({ Action, Version: '2012-12-01', ClusterIdentifier: cluster, DbName: database });
  const seconds = settings.number('DURATION_SECONDS');
  if (seconds) form.set('DurationSeconds', String(seconds));
  if (user) {
    form.set('DbUser', user);
    form.set('AutoCreate', String(settings.flag('AUTO_CREATE') ?? false));
    for (const [index, group] of (settings.get('DB_GROUPS')?.split(',') ?? []).entries())
      form.set(`DbGroups.DbGroup.${index + 1}`, group.trim());
  }
  const call = await awsApi('redshift', region, settings.scope, settings.get('ENDPOINT_URL'));
  const [result] = xmlRecords(
    await call({ 'content-type': 'application/x-www-form-urlencoded' }, String(form)),
    `${Action}Result`,
  );
  return { user: result?.DbUser, password: result?.DbPassword };
}

export async function iamLogin(host: string, database: string, settings: ServerSettings): Promise<Login> {
  settings.assertTrusted(host);
  const [, name, hostRegion, isServerless] =
    /^([^.]+)\.[^.]+\.([^.]+)\.redshift(-serverless)?\.amazonaws\.com/i.exec(host) ?? [];
  const region = settings.get('REGION') ?? hostRegion ?? awsRegion(settings.scope);
  const cluster = settings.get('CLUSTER_IDENTIFIER');
  const workgroup = settings.get('WORKGROUP') ?? (isServerless && !cluster ? name : undefined);
  const target = workgroup ?? cluster ?? name;
  if (!target || !region) {
    throw new TrothError('server-incomplete', `${host} does not show which cluster or workgroup to sign in to by IAM`, {
      hint: `Set ${settings.variable('REGION')}, and CLUSTER_IDENTIFIER or WORKGROUP beside it.`,
    });
  }
  const login = await (workgroup ? serverlessLogin : clusterLogin)(target, database, region, settings).catch((error) =>
    Promise.reject(connectionFailure('Redshift', host, error)),
  );
  rememberSecret(login.password);
  return login;
}
