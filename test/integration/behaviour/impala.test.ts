import { hiveLike } from '../engines/hive-like.ts';
import { describeParsedEngine } from '../engines/parsed-behaviour.ts';

describeParsedEngine('spark', hiveLike('impala'));
