"""Airflow connections as Troth's config fields."""

import base64
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from troth_provider.aws_role import assume_role

Fields = dict[str, Any]
EXTRA_PREFIX = "datacontract_"
_AZURE_PRINCIPAL_KEYS = {"client_id", "client_secret", "datacontract_azure_tenant_id"}


def base_url(connection: Any) -> str | None:
    """Airflow keeps a URL's scheme and port apart from its host, unless the whole URL was typed there."""
    host = (connection.host or "").strip().rstrip("/")
    if not host:
        return None
    scheme = connection.schema if connection.schema in ("http", "https") else "https"
    url = host if "://" in host else f"{scheme}://{host}"
    if connection.port and not re.match(r"\w+://[^/]*:\d+(/|$)", url):
        return re.sub(r"^\w+://[^/]*", rf"\g<0>:{connection.port}", url)
    return url


def _section(section: str, **values: Any) -> Fields:
    return {f"{section}_{name}": value for name, value in values.items()}


def _login(section: str, connection: Any, **values: Any) -> Fields:
    return _section(section, username=connection.login, password=connection.password, **values)


def _server(section: str, connection: Any, **values: Any) -> Fields:
    return _login(section, connection, host=connection.host, port=connection.port, **values)


def _databricks(connection: Any, extra: Fields) -> Fields:
    # Airflow's own Databricks connections often hold a token as the password of the login "token".
    login = None if connection.login == "token" else connection.login
    return _section(
        "databricks",
        server_hostname=re.sub(r"^\w+://|/+$", "", connection.host or ""),
        http_path=extra.get("http_path"),
        token=extra.get("token") or (None if login else connection.password),
        client_id=extra.get("client_id") or login,
        client_secret=extra.get("client_secret") or (connection.password if login else None),
    )


def _pem_of(content: str) -> str:
    """Newer Snowflake connections hold the PEM text in base64, which then starts as five dashes do."""
    return base64.b64decode(content).decode() if content.startswith("LS0tLS") else content


def _snowflake(connection: Any, extra: Fields) -> Fields:
    keys = ("account", "region", "warehouse", "role", "authenticator", "private_key_file")
    values = {key: extra.get(key) for key in keys}
    if content := extra.get("private_key_content"):
        values["private_key"] = _pem_of(content)
    # Beside a key, the password is the key's passphrase.
    password = "private_key_file_pwd" if content or values["private_key_file"] else "password"
    return _section("snowflake", username=connection.login, **{password: connection.password}, **values)


def _aws(connection: Any, extra: Fields) -> Fields:
    own = {
        "access_key_id": connection.login or extra.get("aws_access_key_id"),
        "secret_access_key": connection.password or extra.get("aws_secret_access_key"),
        "session_token": extra.get("aws_session_token"),
        "profile": extra.get("profile_name"),
        "region": extra.get("region_name"),
        "endpoint_url": extra.get("service_config", {}).get("s3", {}).get("endpoint_url", extra.get("endpoint_url")),
    }
    return _section("s3", **(own | assume_role(own, extra) if "role_arn" in extra else own))


def _athena(connection: Any, extra: Fields) -> Fields:
    own = {"workgroup": extra.get("work_group"), "staging_dir": extra.get("s3_staging_dir")}
    return _aws(connection, extra) | _section("athena", schema=connection.schema, **own)


def _iceberg(connection: Any, extra: Fields) -> Fields:
    # Airflow's own hook has the catalog's address with its version, and an OAuth client as the login.
    credential = f"{connection.login}:{connection.password}" if connection.login else None
    url = re.sub(r"/v1$", "", base_url(connection) or "")
    return _section("iceberg", catalog_url=url, credential=credential, warehouse=extra.get("warehouse"))


def _google(connection: Any, extra: Fields) -> Fields:
    chain = extra.get("impersonation_chain", [])
    accounts = [account.strip() for account in chain.split(",")] if isinstance(chain, str) else chain
    # Passing over one of these would sign the task in as someone else.
    unread = sorted(extra.keys() & {"key_secret_name", "idp_issuer_url", "is_anonymous"})
    if len(accounts) > 1:
        unread.append("an impersonation_chain of several accounts")
    path = extra.get("key_path") or extra.get("credential_config_file")
    if str(path).lstrip().startswith("{"):
        unread.append("a credential_config_file that is not a path")
    if unread:
        raise ValueError(
            f"The connection {connection.conn_id} signs in with {unread[0]}, which is not supported. "
            "Use key_path, keyfile_dict or the worker's default credentials."
        )
    key = extra.get("keyfile_dict")
    return _section(
        "bigquery",
        account_info_json_path=path,
        service_account_key=json.dumps(key) if isinstance(key, dict) else key,
        impersonation_account=accounts[0] if accounts else None,
        project=extra.get("project"),
    )


def _azure(connection: Any, extra: Fields) -> Fields:
    tenant = extra.get("tenant_id") or extra.get("tenantId") or extra.get("tenant")
    shared = _section("azure", connection_string=extra.get("connection_string"), sas_token=extra.get("sas_token"))
    # With no tenant, a storage connection's login and password are the account and its key.
    if connection.conn_type.lower() != "azure" and not (tenant or extra.keys() & _AZURE_PRINCIPAL_KEYS):
        key = extra.get("shared_access_key") or connection.password
        return {**shared, **_section("azure", storage_account=connection.login, storage_account_key=key)}
    return shared | _section(
        "azure",
        tenant_id=tenant,
        client_id=extra.get("client_id") or connection.login,
        client_secret=extra.get("client_secret") or connection.password,
    )


def _kafka(connection: Any, extra: Fields) -> Fields:
    """Airflow's own Kafka hooks keep everything in the extra, under librdkafka's names."""
    protocol = extra.get("security.protocol", "").upper()
    return _section(
        "kafka",
        host=extra.get("bootstrap.servers"),
        sasl_username=extra.get("sasl.username") or connection.login,
        sasl_password=extra.get("sasl.password") or connection.password,
        sasl_mechanism=extra.get("sasl.mechanism") or extra.get("sasl.mechanisms"),
        sslmode=protocol and ("require" if protocol.endswith("SSL") else "disable"),
        sslrootcert=extra.get("ssl.ca.location"),
        sslcert=extra.get("ssl.certificate.location"),
        sslkey=extra.get("ssl.key.location"),
        schema_registry_url=extra.get("schema_registry_url"),
    )


def _trino(connection: Any, extra: Fields) -> Fields:
    token = extra.get("jwt__token") or (extra.get("jwt__file") and Path(extra["jwt__file"]).read_text().strip())
    # `verify` is a flag or an authority's path, and false is not among the extras that have a value.
    verify = str(connection.extra_dejson.get("verify", True))
    secure = "no-verify" if verify.lower() == "false" else "require"
    return _server(
        "trino",
        connection,
        jwt_token=token if extra.get("auth") == "jwt" else None,
        sslmode=secure if extra.get("protocol") == "https" else None,
        sslrootcert=None if verify.lower() in ("true", "false") else verify,
        sslcert=extra.get("certs__client_cert_path"),
        sslkey=extra.get("certs__client_key_path"),
    )


def _redshift(connection: Any, extra: Fields) -> Fields:
    fields = _server("redshift", connection, database=connection.schema, **_tls(extra))
    if not extra.get("iam"):
        return fields
    iam = {key: extra.get(key) for key in ("db_user", "cluster_identifier", "region")}
    return fields | _section("redshift", authentication="iam", workgroup=extra.get("serverless_work_group"), **iam)


def _database(section: str) -> Callable[[Any, Fields], Fields]:
    # What Airflow calls a connection's schema is the database.
    return lambda connection, _: _server(section, connection, database=connection.schema)


def _tls(extra: Fields) -> Fields:
    tls = {key: extra.get(key) for key in ("sslmode", "sslrootcert", "sslcert", "sslkey")}
    # To Airflow's own PostgreSQL hook, `require` with no authority named means encrypted but unverified.
    if tls["sslmode"] == "require" and not tls["sslrootcert"]:
        tls["sslmode"] = "no-verify"
    return tls


_MAPPERS: dict[str, Callable[[Any, Fields], Fields]] = {
    **{kind: _database(kind) for kind in ("mysql", "impala")},
    "postgres": lambda connection, extra: _server("postgres", connection, database=connection.schema, **_tls(extra)),
    "redshift": _redshift,
    **dict.fromkeys(("wasb", "azure", "adls"), _azure),
    "mssql": _database("sqlserver"),
    "hiveserver2": _database("hive"),
    "clickhouse": lambda connection, extra: _server(
        "clickhouse", connection, database=connection.schema, secure=extra.get("secure")
    ),
    "athena": _athena,
    "iceberg": _iceberg,
    "trino": _trino,
    "oracle": lambda connection, extra: _server("oracle", connection, service_name=extra.get("service_name")),
    "databricks": _databricks,
    "snowflake": _snowflake,
    "aws": _aws,
    "google_cloud_platform": _google,
    "kafka": _kafka,
}


def with_overrides(fields: Fields, connection: Any) -> Fields:
    """Applies the connection's `datacontract_` extras last, and leaves out what is empty."""
    overrides = {
        key.lower().removeprefix(EXTRA_PREFIX): value
        for key, value in connection.extra_dejson.items()
        if key.lower().startswith(EXTRA_PREFIX)
    }
    return {name: value for name, value in [*fields.items(), *overrides.items()] if value not in (None, "")}


def server_fields(connection: Any) -> Fields:
    mapper = _MAPPERS.get((connection.conn_type or "").lower())
    # Older connections spell each extra as extra__<type>__<name>.
    prefixed_first = sorted(connection.extra_dejson.items(), key=lambda pair: not pair[0].startswith("extra__"))
    extra = {re.sub(r"^extra__\w+?__", "", key): value for key, value in prefixed_first if value}
    fields = with_overrides(mapper(connection, extra) if mapper else {}, connection)
    if mapper is None and not fields:
        raise ValueError(
            f"The connection {connection.conn_id} has the type {connection.conn_type}, which is not one of "
            f"{', '.join(sorted(_MAPPERS))}. Give its values as {EXTRA_PREFIX}* keys in its extra."
        )
    return fields
