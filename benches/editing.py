"""Times the language server's answers after an edit, beside `dsvm check` of the same file.

cargo build --release && python3 benches/editing.py
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

DSVM = sys.argv[1] if len(sys.argv) > 1 else str(Path(__file__).resolve().parents[1] / "target/release/dsvm")
STRUCTS, FUNCTIONS, ROUNDS = 10_000, 1_000, 15
MARK = "/* here */"


def declarations() -> str:
    """60,000 bindings: each struct has two methods, two functions and a constant."""
    return "".join(
        f"/// Part {n}.\nstruct Part{n} : size 16, align 8 {{ double weight @ 0; long count @ 8; }};\n"
        f"double Part{n}::mass(const Part{n}*);\nvoid Part{n}::clear(Part{n}*);\n"
        f"double price_{n}(const Part{n}*, int);\nbool stocks_{n}(long);\nconst int MOST_{n} = {n};\n"
        for n in range(STRUCTS)
    )


def script() -> str:
    """10,000 lines, of which the last function is edited."""
    return "".join(
        f"double rule_{n}(const Part{n} &part, int days) {{\n    double total = part.mass();\n"
        f"    for (int day = 0; day < days; day++) {{\n        if (stocks_{n}(part.count + day)) {{\n"
        f"            total += price_{n}(part, day) * part.weight;\n        }}\n    }}\n"
        f"    {MARK if n == FUNCTIONS - 1 else ''}\n    return min(total, MOST_{n});\n}}\n"
        for n in range(FUNCTIONS)
    )


class Server:
    def __init__(self) -> None:
        self.process = subprocess.Popen([DSVM, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def send(self, *messages: dict[str, Any]) -> None:
        assert self.process.stdin
        bodies = [json.dumps({"jsonrpc": "2.0", **message}).encode() for message in messages]
        self.process.stdin.write(b"".join(b"Content-Length: %d\r\n\r\n%s" % (len(body), body) for body in bodies))
        self.process.stdin.flush()

    def receive(self) -> Any:
        assert self.process.stdout
        length = int(self.process.stdout.readline().split()[1])
        self.process.stdout.readline()
        return json.loads(self.process.stdout.read(length))


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure(server: Server, path: Path, typed: str) -> tuple[float, float, float]:
    """The seconds of `dsvm check`, and those from an edit to its problems and to its completions."""
    before, after = script().split(MARK)
    document = {"uri": path.as_uri()}
    edit = {"textDocument": document, "contentChanges": [{"text": before + typed + after}]}
    change = {"method": "textDocument/didChange", "params": edit}
    cursor = {"textDocument": document, "position": {"line": before.count("\n"), "character": 4 + len(typed)}}

    def problems() -> None:
        server.send(change)
        assert server.receive()["params"]["diagnostics"]

    def completions() -> None:
        server.send(change, {"id": 2, "method": "textDocument/completion", "params": cursor})
        while "result" not in (answer := server.receive()):
            early.append(answer)
        assert answer["result"]["items"]

    early: list[Any] = []
    times = (
        seconds(lambda: subprocess.run([DSVM, "check", path], check=True)),
        seconds(problems),
        seconds(completions),
    )
    if not early:
        server.receive()
    return times


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in {"dsvm.toml": 'host = "host.dsi"', "host.dsi": declarations(), "a.ds": script()}.items():
            Path(folder, name).write_text(text)
        server = Server()
        server.send({"id": 1, "method": "initialize", "params": {"capabilities": {}}}, {"method": "initialized"})
        server.receive()
        for typed in ("part.", "total += price_1", "if (stoks_7(1) && to"):
            rounds = [measure(server, Path(folder, "a.ds"), typed) for _ in range(ROUNDS)]
            check, problems, completions = (sorted(times)[ROUNDS // 2] for times in zip(*rounds, strict=True))
            print(
                f"{typed:24}check {1e3 * check:.0f} ms; problems {problems / check:.2f} of that, "
                f"completion {completions / check:.2f}"
            )
        server.process.kill()


if __name__ == "__main__":
    main()
