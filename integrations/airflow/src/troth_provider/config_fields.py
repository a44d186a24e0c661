"""Which config fields exist, and which of them are secret."""

import re
from collections.abc import Iterable

_SECTIONS = """api athena azure bigquery clickhouse databricks duckdb entropy_data gcs hive iceberg impala kafka mysql
    oracle postgres redshift s3 snowflake spark sqlserver trino"""
_KEYS = """access_key_id account account_info_json_path api_key auth_mechanism auth_type authentication authenticator
    billing_project catalog client_dir client_id client_secret connection_string connection_timeout connections_file
    create_object_udfs database dataset default_connection_name driver encrypted_connection endpoint_url group_prefix
    header_authorization header_x_api_key home host http_path impersonation_account jwt_token key_id location
    login_timeout max_messages maximum_bytes_billed network_timeout passcode password port private_key private_key_file
    private_key_file_pwd private_key_passphrase private_key_path profile project region role sas_token sasl_mechanism
    sasl_password sasl_username schema schema_registry_password schema_registry_url schema_registry_username secret
    secret_access_key secure server_hostname service_account_key service_name session_token socket_timeout sslcert
    sslkey sslmode sslrootcert staging_dir statement_timeout storage_account storage_account_key tenant_id timeout token
    trust_server_certificate trusted_connection use_http_transport use_ssl username warehouse workgroup
    catalog_url cluster_identifier credential db_user namespace"""

_FIELD = re.compile(
    rf"({'|'.join(_SECTIONS.split())})_({'|'.join(_KEYS.split())})|max_errors|connect_timeout|(troth|datacontract)_\w+",
    re.IGNORECASE,
)
_SECRET = re.compile(
    r"pass(word|code|phrase)|_pwd|secret|token|_key$|authorization|connection_string|credential$|webhook|smtp_url"
)


def refuse_unknown(names: Iterable[str]) -> None:
    """A misspelt host or database would otherwise have the gate test the wrong data."""
    unknown = sorted(name for name in names if not _FIELD.fullmatch(name))
    if unknown:
        raise ValueError(
            f"config has no field named {', '.join(unknown)}. Fields look like postgres_username; "
            "any other setting can be given by its full DATACONTRACT_* or TROTH_* name."
        )


def is_secret(name: str) -> bool:
    return _SECRET.search(name.lower()) is not None
