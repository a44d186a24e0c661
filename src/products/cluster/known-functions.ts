// The functions that a product may call on a cluster.

import type { Token } from '../../sql/guard/tokens.ts';

const keywords = `select from join on using where and or not in exists as when then else case by having all any some
  distinct union except intersect between like over filter group values lateral sets rollup cube grouping pivot unpivot
  cast try_cast try decimal numeric varchar char timestamp time array map row struct named_struct`;
const aggregates = `count count_if sum min max avg min_by max_by any_value arbitrary first last bool_and bool_or every
  stddev stddev_pop stddev_samp variance var_pop var_samp corr covar_pop covar_samp median mode percentile
  percentile_cont percentile_disc percentile_approx approx_percentile approx_distinct approx_count_distinct array_agg
  collect_list collect_set map_agg listagg row_number rank dense_rank percent_rank cume_dist ntile lag lead first_value
  last_value nth_value`;
const numbers = `coalesce nullif ifnull nvl if greatest least abs sign round floor ceil ceiling truncate mod pmod power
  pow sqrt cbrt exp ln log log2 log10 pi sin cos tan asin acos atan atan2 degrees radians isnan is_nan is_finite
  width_bucket try_divide`;
const text = `length char_length upper lower initcap trim ltrim rtrim lpad rpad concat concat_ws substr substring left
  right replace translate reverse repeat split split_part substring_index position strpos instr locate starts_with
  startswith endswith contains format format_string regexp_like regexp_extract regexp_extract_all regexp_replace
  regexp_count levenshtein levenshtein_distance md5 sha1 sha2 sha256 xxhash64 hash hex to_hex to_utf8 base64 to_base64
  uuid json_extract json_extract_scalar json_format json_parse json_value json_query get_json_object from_json to_json`;
const times = `now current_date current_timestamp date year quarter month week weekofyear day dayofmonth dayofweek
  day_of_week dayofyear day_of_year hour minute second extract date_part date_trunc trunc date_add dateadd date_sub
  date_diff datediff timestampadd timestampdiff add_months months_between last_day last_day_of_month make_date to_date
  to_timestamp try_to_timestamp date_format date_parse format_datetime parse_datetime from_unixtime to_unixtime
  unix_timestamp from_iso8601_date from_iso8601_timestamp to_iso8601 at_timezone with_timezone from_utc_timestamp
  to_utc_timestamp`;
const collections = `unnest explode explode_outer posexplode inline sequence range size cardinality element_at
  try_element_at slice flatten transform aggregate reduce any_match all_match array_contains array_distinct array_join
  array_sort sort_array array_min array_max array_position array_union array_intersect array_except map_keys map_values
  map_entries map_from_entries`;

const known = new Set([keywords, aggregates, numbers, text, times, collections].join(' ').split(/\s+/));

/** The first call of anything but a built-in function that computes from its arguments alone. */
export function unknownCall(tokens: Token[]): Token | undefined {
  return tokens.find(({ kind, value }, index) => {
    if ((kind !== 'word' && kind !== 'name') || tokens[index + 1]?.written !== '(') return false;
    const before = tokens[index - 1];
    const isAlias = /^(as|\))$/i.test(before?.written ?? '');
    // On Spark a name may start with digits.
    const isWhole = before?.kind !== 'number' || tokens[index]?.gap !== '';
    return !isAlias && !(isWhole && known.has(value.toLowerCase()));
  });
}
