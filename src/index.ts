// The SDK's public names.

export type { Distribution, History, HistoryPoint } from './checks/history.ts';
export type { Check, CheckResult, Run, RunResult } from './checks/run.ts';
export type { Selection } from './checks/selection.ts';
export type { Column, Contract, Table } from './contract/model.ts';
export { parseContract } from './contract/read-contract.ts';
export { loadContract } from './contract-files/load-contract.ts';
export { type Exported, type ExportOptions, exportContract } from './convert/export/export-contract.ts';
export { type Imported, type ImportOptions, importContract } from './convert/import/import-contract.ts';
export type { ArrowTable, DataInput } from './formats/data-input.ts';
export { inferContract } from './infer/lazy-infer.ts';
export type { InferOptions, Inferred } from './infer/options.ts';
export { ExactNumber } from './ingest/extract/exact-json.ts';
export type { PageRequest, ResourceLoadHints, RestResource, Source, SourceRecord } from './ingest/source-config.ts';
export type { Alert, Notifier } from './notify/alert.ts';
export { type EmailTarget, emailNotifier } from './notify/email.ts';
export type { IncidentDetail, IncidentReport, IncidentSummary } from './notify/incident-view.ts';
export { type PagerDutyTarget, pagerDutyNotifier } from './notify/pagerduty.ts';
export { slackNotifier } from './notify/slack.ts';
export { teamsNotifier } from './notify/teams.ts';
export { type WebhookTarget, webhookNotifier } from './notify/webhook.ts';
export {
  fileSource,
  httpFileSource,
  mysqlSource,
  Pipeline,
  type PipelineOptions,
  postgresSource,
  restApiSource,
} from './pipelines/pipeline.ts';
export { buildSource } from './pipelines/pipeline-file.ts';
export {
  PipelineError,
  type PipelineEvent,
  type PipelineReport,
  type ResourceReport,
} from './pipelines/pipeline-report.ts';
export type { PipelineRunOptions } from './pipelines/run-pipeline.ts';
export type {
  ContractSummary,
  IncidentAction,
  IncidentFilter,
  Registry,
  RunFilter,
  RunSummary,
} from './registry/registry.ts';
export { RegistryClient } from './registry/remote/client.ts';
export { type AkadResult, toAkadResult } from './report/akad.ts';
export { type ReportFormat, renderReport } from './report/report-file.ts';
export { renderTerminal } from './report/terminal.ts';
export type { CheckOptions, CustomCheck, CustomValidator, DataReader, ValidatorContext } from './run/options.ts';
export {
  DataContractBreachError,
  DataContractError,
  DataContractEvaluationError,
  type ValidationResult,
} from './sdk/enforce.ts';
export { DataContractValidator, type ValidateOptions, type ValidatorOptions, validateData } from './sdk/validator.ts';
export type { ProductDetail, ProductSummary } from './serving/catalog/shapes.ts';
export {
  ProductClient,
  type ProductClientOptions,
  type Rows,
  type ServedProduct,
  type Where,
} from './serving/product-client.ts';
export { TrothError } from './support/errors.ts';
