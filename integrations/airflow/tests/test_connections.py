import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl

import pytest

from troth_provider.config_fields import is_secret, refuse_unknown
from troth_provider.connections import base_url, server_fields


def connection(conn_type, extra=None, **fields):
    values = {"login": "u", "password": "p", "host": "h", "port": 1, "schema": "s", **fields}
    return SimpleNamespace(conn_id="c", conn_type=conn_type, extra_dejson=extra or {}, **values)


LOGIN = {"username": "u", "password": "p"}
SERVER = {**LOGIN, "host": "h", "port": 1}


@pytest.mark.parametrize(
    ("given", "section", "expected"),
    [
        *[
            (connection(kind), kind, {**SERVER, "database": "s"})
            for kind in ("postgres", "mysql", "redshift", "impala")
        ],
        (
            connection("postgres", {"sslmode": "verify-full"}, schema=""),
            "postgres",
            {**SERVER, "sslmode": "verify-full"},
        ),
        (connection("postgres", {"sslmode": "require"}, schema=""), "postgres", {**SERVER, "sslmode": "no-verify"}),
        (connection("MSSQL"), "sqlserver", {**SERVER, "database": "s"}),
        (connection("trino", password=""), "trino", {"username": "u", "host": "h", "port": 1}),
        (connection("oracle", {"service_name": "x"}), "oracle", {**SERVER, "service_name": "x"}),
        (connection("snowflake", {"account": "a", "role": "r"}), "snowflake", {**LOGIN, "account": "a", "role": "r"}),
        (
            connection("databricks", {"http_path": "/w"}, host="https://h/", login=None),
            "databricks",
            {"server_hostname": "h", "http_path": "/w", "token": "p"},
        ),
        (connection("databricks"), "databricks", {"server_hostname": "h", "client_id": "u", "client_secret": "p"}),
        (
            connection("aws", {"region_name": "r"}),
            "s3",
            {"access_key_id": "u", "secret_access_key": "p", "region": "r"},
        ),
        (
            connection("google_cloud_platform", {"key_path": "k", "extra__google_cloud_platform__project": "x"}),
            "bigquery",
            {"account_info_json_path": "k", "project": "x"},
        ),
        *[
            (
                connection("google_cloud_platform", {"keyfile_dict": key, "impersonation_chain": "x"}),
                "bigquery",
                {"service_account_key": '{"a": 1}', "impersonation_account": "x"},
            )
            for key in ('{"a": 1}', {"a": 1})
        ],
        (connection("wasb", {"tenant_id": "t"}), "azure", {"tenant_id": "t", "client_id": "u", "client_secret": "p"}),
        (connection("wasb"), "azure", {"storage_account": "u", "storage_account_key": "p"}),
        (connection("wasb", {"sas_token": "t"}, password=""), "azure", {"storage_account": "u", "sas_token": "t"}),
        (connection("azure", {"tenantId": "t"}), "azure", {"tenant_id": "t", "client_id": "u", "client_secret": "p"}),
        (connection("databricks", login="token"), "databricks", {"server_hostname": "h", "token": "p"}),
        (
            connection("snowflake", {"extra__snowflake__account": "a", "private_key_file": "k"}),
            "snowflake",
            {"username": "u", "account": "a", "private_key_file": "k", "private_key_file_pwd": "p"},
        ),
        (
            connection("snowflake", {"private_key_content": "LS0tLS1CRUdJTg=="}, password=None),
            "snowflake",
            {"username": "u", "private_key": "-----BEGIN"},
        ),
        (
            connection("aws", {"endpoint_url": "e", "aws_access_key_id": "k"}, login=None),
            "s3",
            {"access_key_id": "k", "secret_access_key": "p", "endpoint_url": "e"},
        ),
        (connection("redshift", {"sslmode": "verify-ca"}, schema=""), "redshift", {**SERVER, "sslmode": "verify-ca"}),
        (connection("kafka"), "kafka", {"sasl_username": "u", "sasl_password": "p"}),
        (
            connection("kafka", {"bootstrap.servers": "b:1", "security.protocol": "SASL_SSL", "sasl.password": "x"}),
            "kafka",
            {"host": "b:1", "sslmode": "require", "sasl_username": "u", "sasl_password": "x"},
        ),
        (
            connection("trino", {"protocol": "https", "verify": False, "auth": "jwt", "jwt__token": "t"}),
            "trino",
            {**SERVER, "sslmode": "no-verify", "jwt_token": "t"},
        ),
        (connection("snowflake", {"region": "eu-west-1"}), "snowflake", {**LOGIN, "region": "eu-west-1"}),
        (
            connection("redshift", {"iam": True, "db_user": "d"}),
            "redshift",
            {**SERVER, "database": "s", "authentication": "iam", "db_user": "d"},
        ),
        (connection("hiveserver2"), "hive", {**SERVER, "database": "s"}),
        (connection("clickhouse"), "clickhouse", {**SERVER, "database": "s"}),
        (connection("athena", {"work_group": "w"}, login="", password=""), "athena", {"schema": "s", "workgroup": "w"}),
        (connection("iceberg", host="https://h:2/v1"), "iceberg", {"catalog_url": "https://h:2", "credential": "u:p"}),
        (connection("trino", {"DataContract_TRINO_HOST": "x"}), "trino", {**SERVER, "host": "x"}),
        (connection("http", {"datacontract_trino_jwt_token": "t"}), "trino", {"jwt_token": "t"}),
    ],
)
def test_mapping(given, section, expected):
    fields = server_fields(given)
    assert fields == {f"{section}_{name}": value for name, value in expected.items()}
    refuse_unknown(fields)


def test_a_google_key_is_masked():
    [name] = server_fields(connection("google_cloud_platform", {"keyfile_dict": "{}"}))
    assert is_secret(name)


@pytest.mark.parametrize(
    ("kind", "extra"),
    [
        ("google_cloud_platform", {"key_secret_name": "k"}),
        ("google_cloud_platform", {"impersonation_chain": "a, b"}),
        ("google_cloud_platform", {"credential_config_file": {"type": "external_account"}}),
        ("aws", {"assume_role_method": "assume_role_with_saml", "role_arn": "r"}),
    ],
)
def test_a_sign_in_that_cannot_be_honoured_is_refused(kind, extra):
    with pytest.raises(ValueError, match=next(iter(extra))):
        server_fields(connection(kind, extra))


def test_an_aws_role_is_assumed_with_the_connections_keys():
    seen = {}

    class TokenService(BaseHTTPRequestHandler):
        def do_POST(self):
            seen.update(parse_qsl(self.rfile.read(int(self.headers["content-length"])).decode()))
            seen["signed by"] = self.headers["authorization"].split("=")[1].split("/")[0]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(
                b"<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>id</AccessKeyId>"
                b"<SecretAccessKey>secret</SecretAccessKey><SessionToken>token</SessionToken>"
                b"</Credentials></AssumeRoleResult></AssumeRoleResponse>"
            )

    role = "arn:aws:iam::123456789012:role/reader"
    with HTTPServer(("127.0.0.1", 0), TokenService) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        extra = {
            "role_arn": role,
            "region_name": "eu-west-1",
            "assume_role_kwargs": {"ExternalId": "shop"},
            "service_config": {"sts": {"endpoint_url": f"http://127.0.0.1:{server.server_port}"}},
        }
        fields = server_fields(connection("aws", extra))
    assert (seen["RoleArn"], seen["ExternalId"], seen["signed by"]) == (role, "shop", "u")
    assert fields == {
        "s3_access_key_id": "id",
        "s3_secret_access_key": "secret",
        "s3_session_token": "token",
        "s3_region": "eu-west-1",
    }


def test_unknown_type_and_unknown_field_are_refused():
    with pytest.raises(ValueError, match="type ftp"):
        server_fields(connection("ftp"))
    with pytest.raises(ValueError, match="postgres_hots"):
        refuse_unknown(["postgres_hots"])


@pytest.mark.parametrize(
    ("fields", "url"),
    [
        ({"port": None}, "https://h"),
        ({"schema": "http"}, "http://h:1"),
        ({"host": "http://h/base/"}, "http://h:1/base"),
        ({"host": "http://h:2"}, "http://h:2"),
    ],
)
def test_base_url(fields, url):
    assert base_url(connection("troth", **fields)) == url
