// The list of commands, and the top-level help.

/** Every command, by the heading that it has in the help. Each has a file of its name in `commands/`. */
export const commandGroups: Record<string, Record<string, string>> = {
  'Check and test': {
    check: 'Find mistakes in contracts and products, reading no data',
    test: 'Test data against its contract',
    compare: 'Find the rows that differ between two tables',
  },
  'Write and evolve contracts': {
    init: 'Start a contract, a pipeline or a product',
    infer: 'Write a starter contract from data',
    diff: 'Find breaking changes between two versions',
    import: 'Make a contract from SQL, JSON Schema, Avro or dbt',
    export: 'Turn a contract into types, DDL, docs or another format',
    dbt: "Keep a dbt project's tests in step with contracts",
  },
  Registry: {
    serve: 'Start the registry and its dashboard',
    publish: 'Store contracts in the registry',
    list: 'List the contracts in the registry',
    history: "Show a contract's runs",
    monitor: 'Have the server test published contracts on a schedule',
    incidents: 'List, acknowledge, assign, mute and resolve incidents',
    tenant: 'Manage tenants',
    token: 'Create and revoke access tokens',
  },
  'Pipelines and data products': {
    run: 'Run a pipeline or a product',
    'generate-staging': 'Write dbt staging models for loaded tables',
    connection: 'Manage the connections that products and monitors read from',
    deploy: 'Deploy products',
    runs: 'List, show, cancel and replay runs',
    query: 'Query published products with SQL',
    codegen: 'Write Dagster assets, Airflow DAGs or Kubernetes CronJobs for products',
  },
  'Maintain data products': {
    rollback: "Restore a product's earlier rows or code",
    undeploy: 'Stop running and serving a product',
    reset: "Drop an input's kept rows and cursor",
    vacuum: "Delete the files of a product's old table versions",
    erase: 'Remove rows from every copy that Troth holds',
    repair: 'Reconcile a restored store and lake',
  },
  'As other tools spell them': {
    lint: 'The same as check',
    validate: "test with Akad's flags and output; on a product folder, check",
    ci: 'test with annotations for CI',
  },
};

export function usage(): string {
  const groups = Object.entries(commandGroups).map(([heading, commands]) =>
    [`${heading}:`, ...Object.entries(commands).map(([name, job]) => `  ${name.padEnd(18)}${job}`)].join('\n'),
  );
  return [
    'Usage: troth <command> [options]',
    ...groups,
    'Exit codes: 0 the promises hold, 1 one is broken, 2 could not tell.\nRun troth <command> --help for options and examples.',
  ].join('\n\n');
}
