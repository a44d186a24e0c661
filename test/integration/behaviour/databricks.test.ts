import { describeParsedEngine } from '../engines/parsed-behaviour.ts';
import { databricks } from '../engines/spellings.ts';

describeParsedEngine('databricks', databricks);
