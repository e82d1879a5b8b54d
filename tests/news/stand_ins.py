"""A chat server on loopback that answers from a script, and a tiny embedding model."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

WORDS = [
    *("[UNK]", "rates", "rise", "fall", "growth", "strong", "weak", "football", "weather"),
    *("rallies", "slumps", "sharply", "slightly", "today", "hawkish", "dovish"),
]


def write_embedding_model(folder):
    """Each known word has a random vector."""
    table = np.random.default_rng(0).normal(size=(len(WORDS), 16)).astype(np.float32)
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["tokens"])],
        "words",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "length"])],
        [helper.make_tensor_value_info("tokens", TensorProto.FLOAT, [1, "length", 16])],
        [numpy_helper.from_array(table, "table")],
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 13)])
    onnx.save(model, folder / "model.onnx")
    vocabulary = {word: number for number, word in enumerate(WORDS)}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return str(folder)


def completion(content, finish_reason="stop"):
    message = {"role": "assistant", "content": content}
    return {"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]}


def scripted_reply(request):
    """It follows from the prompt alone, and each text has a mark by which it can be found again."""
    digest = hashlib.sha256(json.dumps(request["messages"]).encode()).digest()
    mark, reply = re.sub(r"\d", lambda digit: "ghijklmnop"[int(digit[0])], digest[:6].hex()), {}
    fields = request["response_format"]["json_schema"]["schema"]["properties"]
    for number, (name, field) in enumerate(fields.items()):
        words = " ".join(WORDS[1 + byte % (len(WORDS) - 1)] for byte in digest[3 * number :][:3])
        reply[name] = field["enum"][digest[number] % 11] if "enum" in field else f"mark{mark} {words}"
    return reply


class ChatServer(ThreadingHTTPServer):
    """`faults` maps a request's number to a function of the request, which gives a status and a body."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests, self.keys, self.faults = [], set(), {}
        self.address = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, request, client_address):
        """A client that has timed out, or been killed, has hung up."""

    def take(self):
        requests, self.requests, self.faults = self.requests, [], {}
        return requests


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request, server = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server
        fault = server.faults.get(len(server.requests))
        server.requests.append(request)
        server.keys.add(self.headers["Authorization"])
        status, body = (fault and fault(request)) or (200, completion(json.dumps(scripted_reply(request))))
        content = body.encode() if isinstance(body, str) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Retry-After-Ms": 1}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


def question_of(request):
    return request["response_format"]["json_schema"]["name"]


def facts_of(request):
    content = request["messages"][1]["content"]
    return json.loads(content if isinstance(content, str) else content[1]["text"])
