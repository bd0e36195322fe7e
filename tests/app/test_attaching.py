import base64
import io
import wave

import pytest

from patternbook.app.errors import WrongCall
from patternbook.app.running.attaching import LARGEST_BYTES, attachments_from
from patternbook.app.terminal.trace import Trace
from patternbook.kit import Threads, load_model
from patternbook.react_agent.graph import build_graph
from tests.samples import write_pdf
from tests.server import chunk, events, reply

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(20)
MP3 = b"ID3\x04\0\0\0\0\0\0\xff\xfb\x90\0"
MP4 = b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom"


def block_of(folder, name, data):
    (folder / name).write_bytes(data)
    (block,) = attachments_from([str(folder / name)])
    return block


@pytest.mark.parametrize(
    ("name", "data", "kind", "mime_type"),
    [
        ("misnamed.JPG", PNG, "image", "image/png"),
        ("call.mp3", MP3, "audio", "audio/mp3"),
        ("clip", MP4, "video", "video/mp4"),
        ("plain.pdf", b"%PDF-1.4\nall ASCII", "file", "application/pdf"),
    ],
)
def test_the_content_decides_the_kind(tmp_path, name, data, kind, mime_type):
    block = block_of(tmp_path, name, data)
    assert (block["type"], block["mime_type"]) == (kind, mime_type)
    assert base64.b64decode(block["base64"]) == data


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_text_is_a_text_however_it_is_named_and_saved(tmp_path, encoding):
    text = "BMW, the café's van, costs 9 € a day.\nIt is parked outside.\n"
    block = block_of(tmp_path, "cars.ts", text.replace("\n", "\r\n").encode(encoding))
    assert block == {
        "type": "text-plain",
        "text": text,
        "mime_type": "text/plain",
        "title": "cars.ts",
    }


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"PK\x03\x04\x14\0\0\0", "not an image, PDF"),
        (bytes(range(256)), "not text"),
    ],
)
def test_other_files_are_refused(tmp_path, data, cause):
    with pytest.raises(WrongCall, match=cause):
        block_of(tmp_path, "file", data)


def test_wrong_calls_are_one_line(cli, tmp_path):
    for name in "ab":
        with (tmp_path / name).open("wb") as file:
            file.truncate(LARGEST_BYTES // 2 + 1)
    run = ("run", "single-call", "Read it.", "--attach")
    assert "at most 20 MB" in cli.refuses(*run, "a", "--attach", "b")
    assert "does not exist" in cli.refuses(*run, "c")
    assert "not a file" in cli.refuses(*run, ".")
    assert "needs a TASK" in cli.refuses("run", "single-call", "--attach", "a")


def test_files_reach_the_model_and_stay_out_of_the_threads_row(cli, server, tmp_path):
    (tmp_path / "bill.png").write_bytes(PNG)
    (tmp_path / "notes.txt").write_text("The total was 41.")
    write_pdf(tmp_path / "terms.pdf", ["No refunds."])
    with wave.open(str(tmp_path / "call.wav"), "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
    names = ("bill.png", "notes.txt", "terms.pdf", "call.wav")
    flags = [*(f"--attach={name}" for name in names), *server.play(reply("Yes.")).flags]
    assert cli("run", "react-agent", "Right?", "--thread", "t", *flags).stdout == "Yes.\n"

    task, image, notes, pdf, audio = server.requests[0]["messages"][-1]["content"]
    assert (task["text"], notes["text"]) == ("Right?", "Attached notes.txt:\nThe total was 41.")
    assert image["image_url"]["url"] == f"data:image/png;base64,{base64.b64encode(PNG).decode()}"
    assert (pdf["file"]["filename"], audio["input_audio"]["format"]) == ("terms.pdf", "wav")
    with Threads() as threads:
        assert threads.get("t").task == threads.events("t")[0]["text"] == "Right?"


def test_the_trace_says_that_a_streamed_reply_was_withdrawn(server, no_pauses):
    server.play(events(chunk(content="It is den"), drops=True), reply("It is approved."))
    model, screen = load_model("openai:m", base_url=server.address), io.StringIO()
    with Threads() as threads:
        graph = build_graph(model, checkpointer=threads.checkpointer)
        done = threads.run(graph, "And my refund?", on_event=Trace(screen), tokens=True)
        assert "discard" not in [event["event"] for event in threads.events(done.thread)]
    _, wrong, note, *_, right = [" ".join(line.split()) for line in screen.getvalue().splitlines()]
    assert (wrong, right) == ("Reply It is den", "Reply It is approved.")
    assert note == "Note The reply above is withdrawn."
