"""A private, throwaway Ollama server on loopback, which serves one GGUF file."""

import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.postgres import free_port

NAME = "embedded"
WINDOW = 10_240  # not a size that Ollama or the kit would choose
# Ollama can't use the file's own chat template, and takes tools only if its template shows them.
# Two threads are tens of times slower than one when anything else runs on two cores.
MODELFILE = '''
PARAMETER num_thread 1
PARAMETER num_predict 80
PARAMETER repeat_penalty 1
PARAMETER stop <|im_end|>
PARAMETER stop </tool_call>
TEMPLATE """<|im_start|>system
Reasoning Mode: /no_think

{{ .System }}
{{ if .Tools }}
You may call these tools:
<tools>
{{ range .Tools }}{{ .Function }}
{{ end }}</tools>
To call one, write:
<tool_call>
{"name": <the tool's name>, "arguments": <a JSON object>}
</tool_call>
{{ end }}<|im_end|>
{{ range .Messages }}
{{- if eq .Role "user" }}<|im_start|>user
{{ .Content }}<|im_end|>
{{ else if eq .Role "tool" }}<|im_start|>user
<tool_response>
{{ .Content }}
</tool_response><|im_end|>
{{ else if eq .Role "assistant" }}<|im_start|>assistant
<think>

</think>
{{ .Content }}{{ range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
</tool_call>{{ end }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
<think>

</think>
"""
'''


@contextmanager
def running_ollama(program, model_file):
    """Yields the server's address."""
    with tempfile.TemporaryDirectory(prefix="ollama-") as folder:
        address = f"http://127.0.0.1:{free_port()}"
        settings = {"HOME": folder, "PATH": os.environ["PATH"], "OLLAMA_HOST": address}
        settings |= {"OLLAMA_CONTEXT_LENGTH": str(WINDOW), "OLLAMA_NO_CLOUD": "1"}
        Path(folder, "Modelfile").write_text(f"FROM {model_file}{MODELFILE}")

        def run(*words):
            options = {"env": settings, "cwd": folder, "capture_output": True, "text": True}
            return subprocess.run([program, *words], timeout=300, **options)

        with Path(folder, "log").open("w") as log:
            server = subprocess.Popen([program, "serve"], env=settings, stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + 60
            while run("list").returncode:
                is_starting = server.poll() is None and time.monotonic() < deadline
                assert is_starting, Path(folder, "log").read_text()[-2_000:]
                time.sleep(0.1)
            created = run("create", NAME)
            assert created.returncode == 0, created.stderr
            yield address
        finally:
            server.terminate()
            server.wait(60)
