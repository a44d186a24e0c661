"""ClickHouse's own engine, as its makers embed it in chDB, behind as much of its HTTP interface as Troth uses."""

import select
import sys
import threading
import uuid
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import chdb

LOGIN = "Basic " + b64encode(b"troth:troth-test-password").decode()
engine = chdb.connect("data")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        sql = self.rfile.read(int(self.headers["content-length"])).decode()
        settings = dict(parse_qsl(urlsplit(self.path).query))
        if self.headers["authorization"] != LOGIN:
            return self.answer(403, b"Code: 516. DB::Exception: Authentication failed. (AUTHENTICATION_FAILED)")
        output, database = settings.pop("default_format", "TabSeparated"), settings.pop("database", "default")
        settings.pop("wait_end_of_query", None)
        settings["log_comment"] = uuid.uuid4().hex
        done = threading.Event()
        if settings.get("cancel_http_readonly_queries_on_client_close"):
            threading.Thread(target=self.cancel_on_close, args=(settings["log_comment"], done), daemon=True).start()
        session = chdb.connect("data")
        try:
            session.query(f'USE "{database}"')
            session.query("SET " + ", ".join(f"{name} = '{value}'" for name, value in settings.items()))
            self.answer(200, session.query(sql, output).bytes())
        except RuntimeError as error:
            self.answer(500, str(error).encode())
        finally:
            done.set()
            session.close()

    def cancel_on_close(self, comment: str, done: threading.Event) -> None:
        while not done.wait(0.2):
            if select.select([self.connection], [], [], 0)[0]:
                engine.query(f"KILL QUERY WHERE Settings['log_comment'] = '{comment}'")

    def answer(self, status: int, body: bytes) -> None:
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body)


ThreadingHTTPServer((sys.argv[1], int(sys.argv[2])), Handler).serve_forever()
